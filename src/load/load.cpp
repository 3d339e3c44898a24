#include "load/load.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "load/column_types.hpp"
#include "load/feature_columns.hpp"
#include "load/gathered_targets.hpp"
#include "load/open.hpp"
#include "load/pictures.hpp"
#include "load/split_keys.hpp"
#include "load/target_check.hpp"
#include "readers/arrow.hpp"

namespace polytome {
namespace {

/// Names the columns that the table has kept, and gives every other its role.
void describe_columns(const Header& header, std::span<const std::size_t> targets,
                      Examples& examples) {
  Schema& schema = examples.schema;
  schema.header = header.named;
  for (const std::size_t j : targets) schema.target_names.push_back(header.columns[j]);
  if (header.pictures) return;
  if (header.sparse || !header.image_shape.empty()) {
    schema.shape = header.sparse ? std::vector{examples.table.sparse.columns} : header.image_shape;
    return;
  }
  std::string roles(header.columns.size(), Schema::unused);
  for (const std::size_t j : targets) roles[j] = Schema::target;
  schema.feature_names.clear();
  for (const TableColumn& column : examples.table.columns) {
    roles[column.position] = Schema::feature;
    schema.feature_names.push_back(column.name);
  }
  schema.shape = {schema.feature_names.size()};
  for (std::size_t j = 0; j < roles.size(); ++j) {
    if (header.columns[j].empty()) continue;
    schema.roles += roles[j];
    if (roles[j] == Schema::unused) schema.unused_names.push_back(header.columns[j]);
  }
}

void tell_types(const Examples& examples, const Notes& notes) {
  if (!notes.on_note) return;
  std::vector<ColumnType> types;
  types.reserve(examples.table.columns.size());
  for (const TableColumn& column : examples.table.columns) types.push_back(*column.type);
  for (const std::string& line : describe_types(examples.schema.feature_names, types)) {
    notes.tell("{}", line);
  }
}

/// A LIBSVM file counts from 1 unless it has a 0.
void settle_indices(const ReadOptions& options, Examples& examples) {
  Table& table = examples.table;
  const std::span<std::int32_t> indices = table.entries.indices.span();
  if (indices.empty()) fail("{} has no features", table.source);
  const auto [lowest, highest] = std::ranges::minmax(indices);
  const std::int64_t base = options.index_base.value_or(lowest == 0 ? 0 : 1);
  if (lowest < base) fail("{} has the index 0, but `index_base` is 1", table.source);
  for (std::int32_t& index : indices) index -= static_cast<std::int32_t>(base);
  table.sparse.columns = highest - base + 1;
  examples.schema.index_base = base;
}

/// A loader reads a file once, or a frame whose labels come separately.
class Loader {
 public:
  Loader(std::unique_ptr<Reader> reader, bool has_targets, const Options& options,
         const ModelParts* model, const Notes& notes)
      : reader_(std::move(reader)),
        header_(reader_->header()),
        options_(options),
        model_(model),
        notes_(notes) {
    if (model == nullptr) {
      columns_ = choose_columns(header_, options, has_targets);
    } else if (has_targets) {
      const bool lists =
          label_separator(header_, model, options.label_separator, false).has_value();
      columns_ = match_columns(header_, *model, options.target, options.weight, lists, notes);
    } else {
      columns_.features = match_features(header_, *model, {}, notes);
    }
  }

  std::function<void(std::size_t done)> on_rows;  // Only the calling thread calls this.
  Portion portion;

  /// `as_text` lists features to read as text, whatever their first rows suggest. Returns any more
  /// that need it; the data must then be read again.
  std::vector<std::size_t> read(std::span<const std::size_t> as_text, ThreadPool& pool) {
    std::vector<TableColumn> planned;
    if (model_ == nullptr) planned = plan_columns(header_, columns_.features, options_);
    for (const std::size_t j : as_text) planned.at(j).in_texts = true;
    const FeatureColumns features =
        model_ == nullptr ? FeatureColumns(header_, std::move(planned))
                          : FeatureColumns(header_, columns_.features, *model_, options_);
    Selection selection = features.selection();
    Table& table = examples_.table;
    table.source = header_.source;
    table.columns = features.columns();
    table.texts.resize(selection.texts.size());
    if (!columns_.targets.empty()) targets_.emplace(header_, columns_, selection, options_, model_);
    const SplitKeys keys(header_, columns_, selection);
    read_chunks(*reader_, selection, pool, {}, [&](const Chunk& chunk, std::size_t worker) {
      if (worker == 0 && on_rows) on_rows(table.rows);
      table.append(chunk);
      features.remark_on_gaps(chunk, gaps_);
      try {
        if (targets_) targets_->add(chunk, examples_);
      } catch (const TooManyLabels& error) {
        fail("{}; {}", error.what(), target_remedy(table));
      }
      keys.add(chunk, examples_);
      if (!header_.pictures &&
          table.bytes() + 4 * examples_.owned_targets.size() > portion.most_bytes)
        throw TooLarge();
    });
    table.sample = header_.sample;
    table.sample.is_surveyed &= table.sample.population > table.rows;
    for (TableColumn& column : table.columns)
      column.hint.distinct = header_.hints[column.position].distinct;
    if (table.rows == 0) fail("{} has a header but no rows", header_.source);
    return misread_columns(table, gaps_);
  }

  [[noreturn]] void refuse_misread(std::size_t feature) const {
    const std::string& name = examples_.table.columns[feature].name;
    fail(
        "{} is one of many cells that are not numbers, and a stream cannot be read again; give "
        "`type` {}",
        gaps_.first(Remarks::Kind::not_a_number, feature, header_.source, name),
        quote(name + "=category"));
  }

  Examples finish(ThreadPool& pool) {
    for (const std::string& warning : header_.warnings) notes_.warn("{}", warning);
    Table& table = examples_.table;
    if (model_ != nullptr) {
      gaps_.report(header_.source, model_->schema.feature_names, notes_);
      examples_.schema = model_->schema;
    } else {
      for (const std::string& note : header_.notes) notes_.tell("{}", note);
      if (header_.sparse) settle_indices(options_, examples_);
      if (!header_.image_shape.empty()) table.columns.clear();
      if (!table.columns.empty())
        settle_types(table, std::move(gaps_), pool, notes_, portion.rules);
      describe_columns(header_, columns_.targets, examples_);
      if (targets_ && !table.columns.empty()) {
        notes_.tell("Target: {}", quote_some(examples_.schema.target_names));
      }
      tell_types(examples_, notes_);
    }
    examples_.has_given_classes = columns_.has_given_classes;
    if (targets_) targets_->finish(examples_, notes_);
    return std::move(examples_);
  }

 private:
  std::unique_ptr<Reader> reader_;
  const Header& header_;
  const Options& options_;
  const ModelParts* model_;
  const Notes& notes_;
  Columns columns_;
  std::optional<GatheredTargets> targets_;
  Remarks gaps_;
  Examples examples_;
};

/// Columns with names are a table like any other, in which one may be a counter.
void settle_named_matrix(Examples& examples, ThreadPool& pool, const Notes& notes, Rules rules) {
  const Header header{.columns = examples.schema.feature_names};
  for (std::size_t j = 0; j < header.columns.size(); ++j) {
    examples.table.columns.push_back({.name = header.columns[j], .position = j, .slot = j});
  }
  settle_types(examples.table, {}, pool, notes, rules);
  describe_columns(header, {}, examples);
}

/// Copies a model's columns out of a named matrix that has more.
void keep_model_columns(const ModelParts& model, Examples& examples) {
  Header header{.source = examples.source(), .columns = examples.schema.feature_names};
  header.hints.resize(header.columns.size());
  require_matrix_fits(model, model.schema.feature_count());
  examples.table.columns =
      model_columns(header, match_features(header, model, {}, {}), model.encoder);
  for (TableColumn& column : examples.table.columns) column.slot = column.position;
  Remarks none;
  arrange_columns(examples.table, none);
}

OpenedData open_source(const Data& data, const Options& options, const ModelParts* model) {
  if (model != nullptr)
    return {.table = open_for_model(data, *model, options, options.device.value_or(Device::cpu))};
  const ReadRequest request{options, options.target};
  if (const auto paths = paths_of(data); !paths.empty()) {
    const bool wants_pictures =
        options.model == ModelKind::automatic || sets_picture_options(options);
    return open_data(paths, request, wants_pictures, options.image_column);
  }
  const auto* arrays = std::get_if<Arrays>(&data);
  if (arrays == nullptr) return {.table = open_part(data, options, nullptr, {})};
  if (const auto* images = std::get_if<Images>(&*arrays->frame))
    return {std::make_shared<const ImageList>(ImageList::of_images(*images))};
  return {.table = open_frame(*arrays->frame, request)};
}

Examples read_table(const Data& data, const Options& options, const ModelParts* model,
                    ThreadPool& pool, const Notes& notes, const Portion& portion) {
  const auto* arrays = std::get_if<Arrays>(&data);
  for (std::vector<std::size_t> as_text;;) {
    OpenedData source =
        portion.open ? OpenedData{.table = portion.open()} : open_source(data, options, model);
    if (source.image_list) return load_pictures(source.image_list, arrays, options, pool, notes);
    if (model == nullptr) refuse_picture_options(options);
    Loader loader(std::move(source.table), arrays == nullptr, options, model, notes);
    loader.portion = portion;
    const std::vector<std::size_t> misread = loader.read(as_text, pool);
    if (misread.empty()) return loader.finish(pool);
    if (!is_repeatable(data) || !as_text.empty()) loader.refuse_misread(misread[0]);
    as_text = misread;
  }
}

Examples read_rows(const Data& data, const Options& options, const ModelParts* model,
                   ThreadPool& pool, const Notes& notes, const Portion& portion = {}) {
  const auto* arrays = std::get_if<Arrays>(&data);
  Examples examples;
  if (arrays == nullptr || arrays->frame) {
    examples = read_table(data, options, model, pool, notes, portion);
  } else {
    if (model == nullptr) refuse_picture_options(options);
    const bool has_unused = model != nullptr && !model->schema.unused_names.empty() &&
                            arrays->features.columns == arrays->feature_names.size() &&
                            arrays->features.columns > model->schema.feature_count();
    take_matrix(*arrays, has_unused ? nullptr : model, examples);
    if (has_unused) keep_model_columns(*model, examples);
    if (model == nullptr && !arrays->feature_names.empty() && !is_given(arrays->sparse)) {
      settle_named_matrix(examples, pool, notes, portion.rules);
    }
  }
  return examples;
}

}  // namespace

bool is_repeatable(const Data& data) {
  if (const auto* arrays = std::get_if<Arrays>(&data))
    return !arrays->frame || !std::holds_alternative<ArrowArrayStream*>(*arrays->frame);
  if (const auto* source = std::get_if<ArrowSource>(&data)) return source->repeatable;
  return std::ranges::none_of(paths_of(data), [](const std::filesystem::path& path) {
    std::error_code absent;
    return path == "-" || std::filesystem::is_other(path, absent);
  });
}

std::unique_ptr<Reader> open_part(const Data& data, const Options& options, const ModelParts* model,
                                  RankPart part) {
  if (const auto* source = std::get_if<ArrowSource>(&data); source != nullptr && part.ranks == 1)
    return open_arrow(source->open, "the data", options);
  const std::vector<std::filesystem::path> tables = find_tables(paths_of(data));
  if (tables.empty() || options.image_column || (model != nullptr && model->encoder.image))
    fail<UsageError>("several processes can train only on files of tables or sparse rows");
  return open_shards(
      tables,
      model != nullptr ? request_for(model->schema, options) : ReadRequest{options, options.target},
      part);
}

Examples load_once(std::unique_ptr<Reader> reader, bool has_targets, const Options& options,
                   ThreadPool& pool, const Notes& notes,
                   std::function<void(std::size_t done)> on_rows) {
  Loader loader(std::move(reader), has_targets, options, nullptr, notes);
  loader.on_rows = std::move(on_rows);
  loader.read({}, pool);
  return loader.finish(pool);
}

Examples load_features(const Arrays& arrays, const ModelParts& model, ThreadPool& pool) {
  return read_rows(arrays, {}, &model, pool, {});
}

Examples load_examples(const Data& data, const Options& options, const ModelParts* model,
                       ThreadPool& pool, const Notes& notes, const Portion& portion) {
  Examples examples = read_rows(data, options, model, pool, notes, portion);
  if (examples.image) return examples;
  if (const auto* arrays = std::get_if<Arrays>(&data)) take_targets(*arrays, model, examples);
  return examples;
}

}  // namespace polytome
