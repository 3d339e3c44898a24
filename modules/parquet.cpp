// Opens a Parquet file as an Arrow C stream. It is a module of its own, so that nothing else needs
// Arrow C++ or waits for it to load.
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>

#include <arrow/memory_pool.h>
#include <algorithm>

namespace {

/// Keeps the file reader alive, because the batch reader borrows it.
class OwningReader final : public arrow::RecordBatchReader {
 public:
  OwningReader(std::unique_ptr<parquet::arrow::FileReader> file,
               std::unique_ptr<arrow::RecordBatchReader> batches)
      : file_(std::move(file)), batches_(std::move(batches)) {}
  [[nodiscard]] std::shared_ptr<arrow::Schema> schema() const override {
    return batches_->schema();
  }
  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    return batches_->ReadNext(batch);
  }

 private:
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

/// Returns the rows per batch: enough for about 250,000 values, and at least 256.
std::int64_t batch_rows(const parquet::FileMetaData& file) {
  std::int64_t values = 1;
  for (int j = 0; file.num_row_groups() > 0 && j < file.num_columns(); ++j) {
    const auto group = file.RowGroup(0);
    values += group->ColumnChunk(j)->num_values() / std::max<std::int64_t>(group->num_rows(), 1);
  }
  return std::max<std::int64_t>(250'000 / values, 256);
}

arrow::Status open_stream(const char* path, ArrowArrayStream* out) {
  // These settings avoid loading a whole row group, and a memory pool that reserves gigabytes.
  arrow::MemoryPool* pool = arrow::system_memory_pool();
  parquet::ReaderProperties pages(pool);
  pages.enable_buffered_stream();
  parquet::ArrowReaderProperties batches;
  batches.set_pre_buffer(false);

  ARROW_ASSIGN_OR_RAISE(const auto input, arrow::io::ReadableFile::Open(path, pool));
  parquet::arrow::FileReaderBuilder builder;
  ARROW_RETURN_NOT_OK(builder.Open(input, pages));
  batches.set_batch_size(batch_rows(*builder.raw_reader()->metadata()));
  ARROW_ASSIGN_OR_RAISE(auto file, builder.memory_pool(pool)->properties(batches)->Build());
  ARROW_ASSIGN_OR_RAISE(auto reader, file->GetRecordBatchReader());
  return arrow::ExportRecordBatchReader(
      std::make_shared<OwningReader>(std::move(file), std::move(reader)), out);
}

}  // namespace

/// Returns 0 on success, or writes the reason into `problem`, which the caller must zero.
extern "C" [[gnu::visibility("default")]] int polytome_open_parquet(const char* path,
                                                                    ArrowArrayStream* out,
                                                                    char* problem,
                                                                    std::size_t room) {
  try {
    const arrow::Status status = open_stream(path, out);
    status.message().copy(problem, room - 1);
    return status.ok() ? 0 : 1;
  } catch (const std::exception& error) {
    std::string_view(error.what()).copy(problem, room - 1);
    return 1;
  }
}
