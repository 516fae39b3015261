// Compiled and never loaded: its lines belong to the total all the same.
int unlinked(int number) {
  return number * 3;
}
