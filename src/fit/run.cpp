#include "fit/run.hpp"

#include "backend/backend.hpp"
#include "base/fail.hpp"
#include "model/summary.hpp"
#include "options/resolve.hpp"

namespace polytome {
namespace {

Circumstances circumstances_of(const Data& data, const Context& context) {
  const auto* arrays = std::get_if<Arrays>(&data);
  Circumstances circumstances{.from_file = arrays == nullptr,
                              .from_frame = arrays != nullptr && arrays->frame,
                              .has_validation = context.validation.has_value()};
  if (context.start) circumstances.start = kind_of(context.start->parts());
  return circumstances;
}

Options checked(Options options, const Context& context) {
  if (context.on_suspects && (options.model != ModelKind::automatic || context.validation)) {
    fail<UsageError>(
        "`suspects` applies only to the automatic model without separate validation data");
  }
  if (!context.costs.empty() && options.min_recall) {
    fail<UsageError>("`costs` and `min_recall` each set the decisions; give one of them");
  }
  if (options.device == Device::cuda && context.group != nullptr)
    fail<UsageError>("`device` cuda does not apply with several processes");
  require_device(*options.device);
  return options;
}

/// Among several processes, only the first prints notes.
Notes notes_of(const Context& context) {
  if (context.group != nullptr && context.group->rank() > 0) return {};
  return {context.on_note, context.on_warning ? context.on_warning : context.on_note,
          [&context](double fraction) { report_reading(context, "pictures", fraction); }};
}

}  // namespace

Run::Run(const Data& data, const Options& given, const Context& context)
    : context(context),
      start(context.start ? &context.start->parts() : nullptr),
      options(checked(resolve(given, circumstances_of(data, context)), context)),
      notes(notes_of(context)),
      pool(static_cast<std::size_t>(*options.threads)) {
  if (options.checkpoint) checkpoint.emplace(options, context.group);
}

}  // namespace polytome
