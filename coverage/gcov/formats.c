/* The host's inner loops over gcov's files (gcc/gcov-io.h) and over saved counters. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
  TAG_FUNCTION = 0x01000000, TAG_BLOCKS = 0x01410000, TAG_ARCS = 0x01430000,
  TAG_LINES = 0x01450000, TAG_ARC_COUNTERS = 0x01a10000,
  ARC_ON_TREE = 1, ENTRY_AND_EXIT = 2,
};

struct reader { const uint8_t *data; size_t at, end, unit; int failed; };
struct text { uint32_t at, length; };

static size_t take(struct reader *reader, size_t size) {
  size_t at = reader->at;
  if (size > reader->end - at) reader->failed = 1, reader->at = reader->end;
  else reader->at += size;
  return at;
}

static uint32_t word(struct reader *reader) {
  uint32_t value = 0;
  size_t at = take(reader, 4);
  if (!reader->failed) memcpy(&value, reader->data + at, 4);
  return value;
}

static struct text text(struct reader *reader) {
  size_t size = word(reader) * reader->unit, at = take(reader, size);
  return (struct text){at, reader->failed ? 0 : strnlen((const char *)reader->data + at, size)};
}

/* --- .gcno: these structures are NumPy record types in formats.py. --- */

struct function { uint32_t ident, artificial, file, start, end, blocks; struct text name; };
struct arc { uint32_t function, from, to, counted; };
struct mention { uint32_t function, block, file, line, attached; };
struct sizes { uint32_t functions, arcs, mentions, files; };

static uint32_t file_number(const uint8_t *data, struct text name, struct text *files, uint32_t *count) {
  for (uint32_t i = *count; i--;)
    if (files[i].length == name.length && !memcmp(data + files[i].at, data + name.at, name.length))
      return i;
  files[*count] = name;
  return (*count)++;
}

/* Reads the records from `start` on; `unit` is the size of what their lengths count. The arrays
 * have room for as many entries as could fit in the file. Returns 0 if it is damaged. */
int parse_notes(const uint8_t *data, size_t start, size_t size, size_t unit,
                struct function *functions, struct arc *arcs, struct mention *mentions,
                struct text *files, struct sizes *sizes) {
  struct reader file = {data, start, size, unit, 0};
  while (file.at < size) {
    uint32_t tag = word(&file);
    if (!tag) break;
    size_t length = word(&file) * unit, at = take(&file, length);
    if (file.failed || (tag != TAG_FUNCTION && !sizes->functions)) return 0;
    struct reader record = {data, at, at + length, unit, 0};
    uint32_t current = sizes->functions - 1;
    if (tag == TAG_FUNCTION) {
      struct function function = {.ident = word(&record)};
      take(&record, 8); /* checksums */
      function.name = text(&record);
      function.artificial = word(&record);
      function.file = file_number(data, text(&record), files, &sizes->files);
      function.start = word(&record);
      take(&record, 4); /* column */
      function.end = word(&record);
      functions[sizes->functions++] = function;
    } else if (tag == TAG_BLOCKS) {
      functions[current].blocks = word(&record);
    } else if (tag == TAG_ARCS) {
      uint32_t from = word(&record), blocks = functions[current].blocks;
      while (record.at < record.end) {
        uint32_t to = word(&record), flags = word(&record);
        if (from >= blocks || to >= blocks) return 0;
        arcs[sizes->arcs++] = (struct arc){current, from, to, !(flags & ARC_ON_TREE)};
      }
    } else if (tag == TAG_LINES) {
      uint32_t block = word(&record), blocks = functions[current].blocks;
      uint32_t source = functions[current].file;
      struct mention *highest = NULL;
      if (block >= blocks) return 0;
      while (!record.failed) {
        uint32_t line = word(&record);
        if (line) {
          struct mention *mention = &mentions[sizes->mentions++];
          *mention = (struct mention){current, block, source, line, 0};
          if (!highest || line > highest->line) highest = mention;
          continue;
        }
        /* gcov attaches a block to the highest line of each run within one file. It takes the
         * first and the last block for the entry and the exit, which it attaches to none. */
        if (highest) highest->attached = block && block + 1 != blocks;
        highest = NULL;
        struct text name = text(&record);
        if (!name.length) break;
        source = file_number(data, name, files, &sizes->files);
      }
    }
    if (record.failed) return 0;
  }
  return !file.failed;
}

/* --- Saved counters to covered lines. --- */

struct entry { uint32_t ident, blocks, counters, first_edge, edges, first_rule, rules; };
struct edge { uint32_t from, to_and_counted; };
struct rule { uint32_t block, line; }; /* the line is covered if the block has run */
struct block { int64_t count, surplus; uint32_t unknown, which; };

/* Only the arcs off a spanning tree are counted. What enters a block leaves it, so a block with
 * one unknown arc settles that arc, and the tree can be peeled from its leaves. */
static void solve(const struct entry *entry, const struct edge *edges, const int64_t *counters,
                  struct block *blocks) {
  for (uint32_t i = 0; i < entry->edges; i++) {
    struct block *from = &blocks[edges[i].from], *to = &blocks[edges[i].to_and_counted / 2];
    if (edges[i].to_and_counted & 1) {
      int64_t count = *counters++;
      from->surplus -= count, to->surplus += count, to->count += count;
    } else {
      from->unknown++, to->unknown++, from->which ^= i, to->which ^= i;
    }
  }
  for (uint32_t first = ENTRY_AND_EXIT; first < entry->blocks; first++)
    for (uint32_t leaf = first; leaf >= ENTRY_AND_EXIT && blocks[leaf].unknown == 1;) {
      uint32_t i = blocks[leaf].which, source = edges[i].from, target = edges[i].to_and_counted / 2;
      struct block *from = &blocks[source], *to = &blocks[target];
      int64_t count = leaf == source ? from->surplus : -to->surplus;
      from->surplus -= count, to->surplus += count, to->count += count;
      from->unknown--, to->unknown--, from->which ^= i, to->which ^= i;
      leaf = leaf == source ? target : source;
    }
  blocks[0].count = -blocks[0].surplus; /* nothing enters the entry */
}

static int compare_ident(const void *ident, const void *entry) {
  uint32_t left = *(const uint32_t *)ident, right = ((const struct entry *)entry)->ident;
  return (left > right) - (left < right);
}

/* Reads one object's functions from `start` on and sets `covered` for their lines. Returns where
 * the next object starts, or 0 if the data are cut short or do not fit the entries. */
size_t mark_lines(const uint8_t *data, size_t start, size_t size, const struct entry *entries,
                  size_t entry_count, const struct edge *edges, const struct rule *rules,
                  uint8_t *covered) {
  struct reader reader = {data, start, size, 1, 0};
  for (;;) {
    uint32_t ident = word(&reader), count = word(&reader);
    const int64_t *counters = (const int64_t *)(data + take(&reader, (size_t)count * 8));
    if (reader.failed) return 0;
    if (!count) return reader.at;
    const struct entry *entry = bsearch(&ident, entries, entry_count, sizeof *entries, compare_ident);
    if (!entry) continue; /* no line of it counts */
    struct block *blocks = count == entry->counters ? calloc(entry->blocks, sizeof *blocks) : NULL;
    if (!blocks) return 0;
    solve(entry, edges + entry->first_edge, counters, blocks);
    for (uint32_t i = entry->first_rule; i < entry->first_rule + entry->rules; i++)
      if (blocks[rules[i].block].count > 0) covered[rules[i].line] = 1;
    free(blocks);
  }
}

/* --- .gcda --- */

struct record { uint32_t tag, length; size_t at, size; };

static struct record next_record(struct reader *reader) {
  struct record record = {.tag = word(reader)};
  if (!record.tag) return record;
  record.length = word(reader);
  /* A negative length stands for that many zeros. */
  record.size = (int32_t)record.length < 0 ? 0 : record.length * reader->unit;
  record.at = take(reader, record.size);
  return record;
}

/* Writes the sum of two files of one object to `sum`, which has room for both and is zeroed.
 * Returns its size, or 0 if either is cut short or they differ in their records. */
size_t add_data(const uint8_t *left, size_t left_size, const uint8_t *right, size_t right_size,
                size_t start, size_t unit, uint8_t *sum) {
  if (left_size < start || right_size < start) return 0;
  struct reader readers[] = {{left, start, left_size, unit, 0}, {right, start, right_size, unit, 0}};
  memcpy(sum, left, start);
  for (size_t at = start;;) {
    struct record first = next_record(&readers[0]), second = next_record(&readers[1]);
    if (readers[0].failed || readers[1].failed || first.tag != second.tag) return 0;
    if (!first.tag) return at + left_size - (readers[0].at - 4);
    if (first.size && second.size && first.size != second.size) return 0;
    struct record fuller = first.size ? first : second;
    memcpy(sum + at, (uint32_t[]){fuller.tag, fuller.length}, 8);
    memcpy(sum + at + 8, (first.size ? left : right) + fuller.at, fuller.size);
    at += 8;
    if (first.tag == TAG_ARC_COUNTERS && first.size && second.size)
      for (size_t i = 0; i + 8 <= first.size; i += 8) {
        uint32_t one[2], other[2]; /* low word first */
        memcpy(one, sum + at + i, 8);
        memcpy(other, right + second.at + i, 8);
        one[0] += other[0];
        one[1] += other[1] + (one[0] < other[0]);
        memcpy(sum + at + i, one, 8);
      }
    at += fuller.size;
  }
}
