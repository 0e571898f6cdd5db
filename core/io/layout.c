/* Finding where a file's table starts, and what its columns are called. */
#include "io/cells.h"
#include "io/decimal.h"
#include "io/header.h"
#include "io/preamble.h"
#include "io/sample.h"
#include "io/units.h"

#include <math.h>
#include <string.h>

static void skip_lines(reader *in, size_t count) {
  layout *shape = &in->layout;
  char **unnumbered = in->table->file.unnumbered;
  for (; count > 0 && *shape->body; count--) {
    shape->body = next_line(shape->body);
    if (unnumbered && *unnumbered && *unnumbered <= shape->body) unnumbered++, count++;
  }
}

static bool is_wordy(const sample_row *row) { return row->words > 0 && row->values == 0; }

/* R leaves the column of row names out of its header. A name that is simply missing, a title and
 * decimal commas look alike, so the rows must have what R would write: a label of their own each.
 */
static bool lacks_row_name(reader *in, const sample *top, const sample_row *header) {
  if (header->cut.width + 1 != top->width || header->filled + 1 != top->width) return false;
  if (top->separator == BLANKS && header->cut.is_enclosed) return true;
  const sample_row *first = header + 1, *end = top->rows + top->count;
  if (first == end || top->used_columns < top->width || header->values > 0) return false;
  bool are_counted = true, are_whole = true, are_quoted = header->cut.is_enclosed, are_words = true;
  for (const sample_row *row = first; row < end; row++) {
    if (row->cut.width != top->width || (is_wordy(row) && row == first)) return false;
    const char *label = row->cut.cells[0];
    for (const sample_row *other = first; other < row; other++)
      if (strcmp(label, other->cut.cells[0]) == 0) return false;
    are_counted &= number_in_option(label) == (double)(row - header);
    are_whole &= *label && !label[strspn(label, "0123456789")];
    are_quoted &= *row->cut.start == '"';
    are_words &= !is_value(label);
  }
  if (are_quoted &&
      (top->separator != ',' || !are_words || strchr(copy_line(in, first->cut.start), '.')))
    return true;
  if (top->separator == ',') return false;
  bool is_vouched_for =
      in->options.header == COV_HEADER_PRESENT || wording_of(in, &header->cut).asked;
  if ((top->separator == BLANKS || top->width == 2) && !is_vouched_for) return false;
  return are_counted || (are_whole && top->separator == '\t') ||
         (top->holds_values[top->width - 1] &&
          (are_words || in->options.header == COV_HEADER_PRESENT));
}

static bool could_be_header(reader *in, const sample *top, const sample_row *row) {
  if (row->is_broken) return false;
  if (row->words <= row->values && (row->values > 0 || top->value_columns > 0)) return false;
  if (lacks_row_name(in, top, row)) return true;
  if (top->separator == BLANKS) return row->cut.width == top->width;
  if (top->value_columns == 0 && row->cut.width < top->width) return false;
  return 2 * row->filled + (*row->cut.cells[0] == '\0') > top->used_columns;
}

/* Such as "Station,12". */
static bool is_labelled_value(const sample_row *row) {
  return row->filled == 2 && row->values == 1 && *row->cut.cells[0] && !is_value(row->cut.cells[0]);
}

static bool is_surely_data(const sample *top, const sample_row *row) {
  if (row->is_broken) return true;
  if (is_labelled_value(row) && top->used_columns > 2) return false;
  return row->cut.width >= top->width && row->values > 0 && row->words == 0;
}

/* Metadata above a table of two columns looks like rows, and only the blank line sets it apart. A
 * row with a single word after that may still be data with a fault. */
static size_t skip_details(reader *in, const sample *top) {
  size_t start = 0;
  bool labelled = false;
  for (size_t i = 0; i + 1 < top->count; i++) {
    const sample_row *row = &top->rows[i];
    if (is_labelled_value(row))
      labelled = true;
    else if (is_surely_data(top, row))
      break;
    bool data_follows = row[1].values > 0 && (row->words > 1 || !labelled);
    if (row->after_blank && could_be_header(in, top, row) && data_follows) start = i;
  }
  return start;
}

static bool holds_units(const sample_row *row, wording said) {
  bool has_ones = row->values > 0 && said.values == 0 && row->words > 1 && said.known_units > 0;
  return (is_wordy(row) || has_ones) && said.units > 0 &&
         2 * (said.units + said.dashes) >= said.filled;
}

static bool is_ruled(const sample *top, wording said) { return said.is_rule && top->width > 1; }

/* Whether a column of values has the likes of "0h", "<0.1" or "#VALUE!" in this row. */
static bool holds_failed_readings(const sample *top, const sample_row *row) {
  for (size_t j = 0; j < row->cut.width && j < top->width; j++) {
    const char *cell = row->cut.cells[j];
    if (top->holds_values[j] && *cell && strchr("0123456789<>#~+-", *cell)) return true;
  }
  return false;
}

/* Whether a row has failed readings. One such as "n.d.,n.d." is likelier to be those than names. */
static bool holds_faults(const sample *top, const sample_row *row) {
  char *const *cells = row->cut.cells;
  for (size_t j = 1; j < row->cut.width && j < top->width; j++)
    if (top->holds_values[j] && *cells[j] && strcmp(cells[j], cells[j - 1]) == 0) return true;
  return holds_failed_readings(top, row);
}

static bool names_every_column(const sample *top, const sample_row *row) {
  return row->filled >= top->used_columns && !holds_faults(top, row);
}

/* As in "5s 20d 14n" or "S N N": each column's width and kind. */
static bool holds_widths(const record *row) {
  size_t sized = 0, numeric = 0;
  for (size_t j = 0; j < row->width; j++) {
    const char *kind = row->cells[j] + strspn(row->cells[j], "0123456789");
    if (!is_one_of(kind, "s|n|d")) return false;
    sized += kind > row->cells[j];
    numeric += lower(*kind) == 'n';
  }
  return (sized > 0 || numeric > 1) && (numeric > 0 || row->width > 2);
}

/* Whether the last row of words above the data stands under a name for each column. A title seldom
 * has just so many cells, unless they are two or are cut at blanks, and group names repeat.
 * Phrases above bare words are more likely to describe the names than to be them. */
static bool stands_under_names(const sample *top, const sample_row *row, wording said,
                               const sample_row *names, wording above) {
  if (top->separator == BLANKS || top->width < 3 || row != names + 1 || row->after_blank)
    return false;
  if (row + 1 == top->rows + top->count || row[1].values == 0 || row[1].words > 0) return false;
  if (names->cut.width != row->cut.width || names->filled != row->filled) return false;
  if (above.values || above.repeats || above.likely_units > said.likely_units) return false;
  return !is_prose(&names->cut, top->separator) && !holds_faults(top, row) &&
         (!has_phrases(&names->cut) || said.likely_units > 0);
}

/* Whether a row's words mark it as one of units or types, under a row that could be the names. */
static bool is_description(const reader *in, const sample *top, const sample_row *row,
                           const sample_row *names) {
  if (row->words == 0) return false;
  wording said = wording_of(in, &row->cut), above = wording_of(in, &names->cut);
  if (said.asked > above.asked) return false;
  if (holds_units(row, said)) return true;
  if (!is_wordy(row)) return false;
  bool is_full = names->filled >= top->used_columns;
  if (top->separator == '\t' && holds_widths(&row->cut)) return true;
  if (is_full && same_word(row->cut.cells[0], "units") && said.likely_units > 1) return true;
  if (holds_types(said)) return is_full && !is_prose(&names->cut, top->separator);
  /* A log of experiments is read as text, and its rows may be nothing but words. */
  if (above.asked > said.asked && (in->options.all_text || holds_faults(top, row))) return false;
  if (is_full && !in->options.all_text && stands_under_names(top, row, said, names, above))
    return true;
  return is_full && !holds_failed_readings(top, row) &&
         describes(said, &names->cut, above, top->separator);
}

/* Whether a row of unknown words is no data: it has no label, and is not one word of failure
 * throughout. `is_further` is whether units or types have gone before. */
static bool is_remark_on_columns(const sample *top, const sample_row *row, bool is_further) {
  if (!is_wordy(row) || holds_failed_readings(top, row) || row->cut.width != top->width)
    return false;
  bool has_empty = false, differs = false, has_label = false;
  const char *word = NULL;
  for (size_t j = 0; j < top->width; j++) {
    const char *cell = row->cut.cells[j];
    has_label |= !top->holds_values[j] && *cell && !may_be_unit(cell);
    if (!top->holds_values[j]) continue;
    has_empty |= !*cell;
    differs |= *cell && word && strcmp(cell, word) != 0;
    if (*cell) word = cell;
  }
  if (has_label) return is_further && row->words > 2 && !holds_faults(top, row);
  return is_further ? has_empty || differs : has_empty && differs;
}

/* The row with the names, or top->count. A title or group names may look like one, so of several
 * the last is taken. A row with a single word may be data with a fault, and is left to fail. */
static size_t find_header(reader *in, const sample *top) {
  size_t i = skip_details(in, top);
  for (; i < top->count && !could_be_header(in, top, &top->rows[i]); i++)
    if (is_surely_data(top, &top->rows[i])) return top->count;
  size_t header = i;
  for (i++; i < top->count; i++) {
    const sample_row *row = &top->rows[i], *best = &top->rows[header];
    bool is_whole = row->cut.width >= top->width || top->separator == BLANKS;
    if (is_whole && is_description(in, top, row, best)) break;
    bool is_full = best->filled + !*best->cut.cells[0] >= top->used_columns;
    if (in->options.header_rows && is_full && best->values == 0) break;
    if (!is_wordy(row)) {
      /* Details such as "Points: 12" may lie between a title and the names. */
      bool is_detail =
          row->words > 0 && row->words >= row->values && is_text_cell(in, row->cut.cells[0]);
      is_detail |= row->cut.width == best->cut.width && row->cut.width > top->width;
      if (is_detail || (row->values == 0 && is_ruled(top, wording_of(in, &row->cut)))) continue;
      break;
    }
    if (holds_faults(top, row) && names_every_column(top, best)) break;
    bool as_full = row->filled >= best->filled || row->filled == top->used_columns;
    bool no_data = row->words > 1 || best->cut.width != top->width || best->values > 0;
    if (as_full && no_data && could_be_header(in, top, row)) header = i;
  }
  return header;
}

/* As in "country,2019,2020,2021", "country,1990,2000,2005" or ",0,1,2". */
static bool counts_up(const record *row) {
  double previous = NAN, value = NAN;
  bool by_ones = true, are_years = row->width > 3;
  for (size_t j = 1; j < row->width; j++, previous = value) {
    if (!decimal_parse(row->cells[j], '.', &value) || value <= previous) return false;
    by_ones &= j == 1 || value == previous + 1;
    are_years &= value > 1800 && value <= 2100 && strlen(row->cells[j]) == 4;
  }
  bool is_distinctive = value > 1800 || value == (double)row->width - 2;
  return (are_years || (by_ones && row->width > (is_distinctive ? 2 : 3))) &&
         !is_value(row->cells[0]);
}

/* As pandas writes an index and columns that have no names: ",0" or ",0,1,2". */
static bool numbers_columns_after_index(const sample_row *row) {
  for (size_t j = 1; j < row->cut.width; j++)
    if (strcmp(row->cut.cells[j], decimal_format((double)j - 1).text) != 0) return false;
  return row->cut.width > 1 && !*row->cut.cells[0] && row[1].cut.width && *row[1].cut.cells[0];
}

/* Needless quotes are what tells names such as 2024 from data. */
static bool is_quoted_needlessly(const sample_row *row) {
  for (size_t j = 0; j < row->cut.width; j++)
    if (strchr(row->cut.cells[j], ',')) return false;
  return row->cut.is_enclosed && row->filled == row->cut.width;
}

/* A short row of values is no title. It is kept, so that it is reported as a bad row. */
static bool is_title(const sample *top, const sample_row *row) {
  if (row->is_broken) return false;
  return is_wordy(row) || (row->cut.width < top->width && (row->words > 0 || row->values == 0));
}

/* Without a row of words: the first row of the table, and whether it names the columns. */
static cov_status find_first_row(const sample *top, size_t *first, bool *is_header,
                                 cov_error *error) {
  const sample_row *row = top->rows, *last = row + top->count - 1;
  while (row < last && is_title(top, row)) row++;
  /* A header that is too narrow is still believed, so that the rows under it are reported. */
  bool narrow = row > top->rows && top->separator != BLANKS && row[-1].filled > 1;
  *first = (size_t)(row - top->rows) - narrow;
  *is_header = narrow || (row < last && is_quoted_needlessly(row) && !row[1].cut.is_enclosed);
  *is_header |= row < last && numbers_columns_after_index(row);
  if (*is_header || row == last) return COV_OK;
  if (row->words == 0 && (!counts_up(&row->cut) || counts_up(&row[1].cut))) return COV_OK;
  return FAIL(error, COV_INVALID,
              "line %zu could be the columns' names or data; give header=true or header=false",
              row->cut.line);
}

static void take_names_above(reader *in, const names_above *found) {
  const char *line = found->names.start + strspn(found->names.start, " \t");
  bool is_comment = *in->comment && strncmp(line, in->comment, strlen(in->comment)) == 0;
  take_names(in, &found->names, 0);
  take_nulls(in, &found->nulls);
  note(in, "took the columns' names from %sline %zu", is_comment ? "the comment on " : "",
       source_line(&in->table->file, line));
}

static void take_names_from_options(reader *in) {
  size_t count = 0;
  while (in->options.names && in->options.names[count]) count++;
  if (count == 0 || count != in->layout.width) return;
  in->layout.names = arena_copy(&in->scratch, in->options.names, count, sizeof(char *));
  note(in, "no header, so the columns are taken in order, from '%s'",
       excerpt_of(in->options.names[0]).text);
}

/* What a row under the names holds, or null if it starts the data. `last` is that of the one
 * before. */
static const char *header_row_kind(const reader *in, const sample *top, const sample_row *row,
                                   const sample_row *names, const char *last) {
  if (row->is_broken || (!last && row->words == 0 && row->values > 0)) return NULL;
  wording said = wording_of(in, &row->cut);
  /* Single dashes stand for no units, and further down for gaps. */
  if (is_ruled(top, said)) return said.has_long_dash ? "rule" : last ? NULL : "units";
  if (last && holds_nulls(said) && strcmp(last, "rule") != 0) {
    bool is_sure = strcmp(last, "types") == 0 || row->values == row->cut.width ||
                   same_word(row->cut.cells[0], "null");
    return is_sure ? "null markers" : NULL;
  }
  /* With a label in front, as in "A,5%", it is more likely a row with a fault. */
  const char *first = row->cut.cells[0];
  if (row->words == 1 && !may_be_unit(first) && !is_unit(first) && !may_be_type(first) &&
      !is_gap(first, NULL))
    return NULL;
  if (is_description(in, top, row, names))
    return said.likely_types > said.likely_units ? "types" : "units";
  return is_remark_on_columns(top, row, last && strcmp(last, "rule") != 0) ? "descriptions" : NULL;
}

static void take_header(reader *in, const sample *top, const sample_row *header) {
  take_names(in, &header->cut, lacks_row_name(in, top, header));
  const sample_row *row = header + 1, *end = top->rows + top->count;
  size_t count = in->options.header_rows;
  for (const char *kind = NULL; row < end && (!count || (size_t)(row - header) < count); row++) {
    kind = count ? "header's row" : header_row_kind(in, top, row, header, kind);
    if (!kind) break;
    if (strcmp(kind, "null markers") == 0) take_nulls(in, &row->cut);
    note(in, "skipped the %s on line %zu", kind, row->cut.line);
  }
  /* Under units or types, the names may be in a comment, or have another separator. */
  if (in->options.header == COV_HEADER_DETECT && header->cut.start > in->layout.body &&
      is_plainly_description(wording_of(in, &header->cut))) {
    names_above found = find_names_above(in, header->cut.end, top->separator, in->layout.width);
    if (found.is_described && found.names.width && found.names.start < header->cut.start)
      take_names_above(in, &found);
  }
  in->layout.body = row[-1].cut.end;
}

static void note_titles(reader *in, const sample *top, const char *header) {
  size_t count = 0;
  while (count < top->count && top->rows[count].cut.start < header) count++;
  if (count == 0) return;
  const sample_row *title = top->rows;
  bool could_name = count == 1 && count < top->count && is_wordy(title) && is_wordy(title + 1) &&
                    title->filled == top->width && top->width > 1;
  const char *cure = could_name ? "; header_rows=2 takes it for the names" : "";
  note(in, "skipped %zu title row%s above line %zu: '%s'%s", count, plural(count),
       source_line(&in->table->file, header), excerpt_of(copy_line(in, title->cut.start)).text,
       count > 1 ? ", ..." : cure);
}

static cov_status split_off_header(reader *in, const sample *top, cov_error *error) {
  bool detect = in->options.header == COV_HEADER_DETECT;
  size_t first = detect ? find_header(in, top) : 0;
  bool is_header = in->options.header != COV_HEADER_ABSENT;
  cov_status status = first < top->count ? COV_OK : find_first_row(top, &first, &is_header, error);
  const sample_row *row = &top->rows[first];
  /* A row of numbers and words is data, if it has names above it. */
  bool is_mixed = status != COV_OK || (is_header && row->words > 0 && is_value(row->cut.cells[0]));
  names_above found = {0};
  if (detect && (!is_header || row->is_broken || is_mixed))
    found = find_names_above(in, row->cut.start, top->separator, top->width);
  if (is_mixed && found.names.width && !found.is_doubtful && is_value(row->cut.cells[0]))
    is_header = false;
  else
    TRY(status);
  if (found.is_doubtful && in->options.names) found.names.width = 0;
  if (is_header && !row->is_broken) {
    note_titles(in, top, row->cut.start);
    take_header(in, top, row);
    return COV_OK;
  }
  note_titles(in, top, found.names.width ? found.names.start : row->cut.start);
  if (found.names.width) take_names_above(in, &found);
  if (!in->layout.names) take_names_from_options(in);
  if (detect && !in->layout.names) note(in, "no header, so the columns go by number");
  if (first > 0) in->layout.body = top->rows[first - 1].cut.end;
  return COV_OK;
}

static void find_decimal_marks(layout *shape, const sample *top) {
  for (const sample_row *row = top->rows; row < top->rows + top->count; row++) {
    if (row->cut.start < shape->body) continue;
    for (size_t j = 0; j < row->cut.width && j < top->width; j++) {
      if (!top->holds_values[j]) continue;
      double value = 0, side;
      const char *number = after_limit_sign(row->cut.cells[j], &side);
      bool point = decimal_parse_grouped(number, '.', &value);
      bool comma = decimal_parse_grouped(number, ',', &value);
      shape->has_decimal_point |= point && !comma;
      shape->has_decimal_comma |= comma && !point;
    }
  }
}

cov_status find_layout(reader *in, cov_error *error) {
  layout *shape = &in->layout;
  *shape = (layout){in->table->file.text, in->options.separator};
  skip_lines(in, in->options.skip);
  /* Excel's own way of naming the separator. */
  if (strncmp(shape->body, "sep=", 4) == 0 && strcspn(shape->body, "\n") == 5) {
    if (!shape->separator) shape->separator = shape->body[4];
    skip_lines(in, 1);
  }
  if (!shape->separator && in->options.header == COV_HEADER_DETECT) read_geo_eas_header(in);
  if (shape->names) return COV_OK;
  if (in->options.header == COV_HEADER_DETECT) skip_keyword_lines(in);
  if (!shape->separator && in->options.header != COV_HEADER_ABSENT) read_barred_header(in);
  sample top;
  TRY(take_sample(in, &top, error));
  if (top.count == 0)
    return FAIL(error, COV_INVALID, "there is no table: %s",
                in->table->file.size ? "every line is blank, skipped or a comment"
                                     : "the file is empty");
  shape->separator = top.separator;
  if (!shape->names) shape->width = top.width;
  shape->starts_with_text = !top.holds_values[0];
  if (!shape->names) TRY(split_off_header(in, &top, error));
  if (shape->width == top.width) shape->holds_text = top.holds_text;
  find_decimal_marks(shape, &top);
  return in->scratch.failed ? OUT_OF_MEMORY(error) : COV_OK;
}
