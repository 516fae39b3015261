# What each case shows. ../../../bugs.md explains the keys.
exclusive_scan_race:
  fault: the generic scan, which `cumprod` also uses, keeps each thread's indices in global memory, where the threads overwrite one another's
empty_read:
  fault: a kernel for an empty tensor reads from it
  link: https://github.com/apache/tvm/issues/20278
