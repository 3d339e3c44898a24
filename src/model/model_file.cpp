// This file reads and writes the model file, as docs/model-file.md specifies it.
#include "base/fail.hpp"
#include "base/filters.hpp"
#include "base/text.hpp"
#include "model/encoder_file.hpp"
#include "model/member_kind.hpp"
#include "options/spelling.hpp"
#include "polytome/output_file.hpp"
#include "store/migrations.hpp"

namespace polytome {
namespace {

std::string member_prefix(std::size_t member) { return fmt::format("members.{}.", member); }

/// Names the stages after the members. Each has a kind, so that new kinds need no new format.
std::map<std::string, std::string> stage_kinds(const ModelParts& model) {
  std::string decision = model.task == Task::multiclass ? "largest_logit" : "positive_logit";
  if (!model.decision.offsets.empty()) decision = "shifted_" + decision;
  return {{"combiner", model.shares.empty() ? "concatenate" : "weighted_sum"},
          {"calibration", model.calibration.biases.empty() ? "none" : "scale_and_bias"},
          {"decision", model.decision.costs.empty() ? decision : "least_cost"}};
}

/// Calls visit(name, vector) for each tensor that has one axis and may be absent.
template <class Parts, class Visit>
void for_each_vector(Parts& model, const Visit& visit) {
  visit("combiner.shares", model.shares);
  visit("calibration.biases", model.calibration.biases);
  visit("decision.offsets", model.decision.offsets);
  visit("decision.costs", model.decision.costs);
  for (std::size_t j = 0; j < model.validation.quantiles.size(); ++j) {
    visit(fmt::format("validation.quantiles.{}", j), model.validation.quantiles[j]);
  }
}

Member read_member(const TensorFile& file, std::size_t m, const nlohmann::json& json) {
  const std::string name = json.at("kind");
  const MemberKind* kind = member_kind_named(name);
  if (kind == nullptr) fail<NewerFormat>("it has a member of the kind {}", quote(name));
  Member member = kind->read(json, member_prefix(m), file);
  member.history = history_from(json);
  return member;
}

ModelParts read_parts(TensorFile file) {
  const auto text = [&](const std::string& key) {
    const auto found = file.metadata.find(key);
    if (found == file.metadata.end()) fail("it lacks {}", quote(key));
    return found->second;
  };
  if (!migrate_model(file))
    fail<NewerFormat>("its format version is {}", printable(text("format_version")));
  const auto task = parse_word<Task>(text("task"));
  if (!task) fail<NewerFormat>("its task is {}", quote(text("task")));
  ModelParts parts{.task = *task,
                   .classes = parse_json(text("classes")),
                   .schema = schema_from(parse_json(text("schema"))),
                   .options = text("options"),
                   .annotations = text("annotations")};
  for (const auto& member : parse_json(text("members"))) {
    parts.members.push_back(read_member(file, parts.members.size(), member));
  }
  if (parts.members.empty()) fail("it has no members");
  parts.calibration.scale = parse_json(text("calibration")).value("scale", 1.0);
  if (file.metadata.contains("validation")) {
    parts.validation = validation_from(parse_json(text("validation")));
    parts.validation.quantiles.resize(parts.classes.size() + 1);
  }
  if (file.metadata.contains("caveats")) parts.caveats = caveats_from(parse_json(text("caveats")));
  for_each_vector(parts,
                  [&](const std::string& name, auto& values) { file.read_vector(name, values); });
  for (const auto& [stage, kind] : stage_kinds(parts)) {
    const std::string found = parse_json(text(stage)).at("kind");
    if (found != kind) fail<NewerFormat>("its {} is {}", stage, quote(found));
  }
  const nlohmann::json encoder = parse_json(text("encoder"));
  parts.encoder = read_encoder(encoder, file);
  if (const std::string kind = encoder.at("kind"); kind != encoder_kind(parts.encoder)) {
    fail<NewerFormat>("its encoder is {}", quote(kind));
  }
  return parts;
}

Model read_model(std::string_view bytes, std::string_view name) {
  if (!has_checksummed_header(bytes)) {
    fail("{} is not a Polytome model, or its start is damaged", name);
  }
  const auto damaged = [&](const std::exception& error) {
    return DataError(fmt::format("{} is damaged: {}; restore it from a copy, or train it again",
                                 name, printable(error.what(), 200)));
  };
  try {
    return Model(read_parts(deserialize(bytes)));
  } catch (const NewerFormat& error) {
    fail("{} needs a newer Polytome: {}", name, error.what());
  } catch (const Error& error) {
    throw damaged(error);
  } catch (const nlohmann::json::exception& error) {
    throw damaged(error);
  }
}

}  // namespace

std::string Model::to_bytes() const {
  const ModelParts& model = parts();
  TensorFile file{.metadata = {{"format", "polytome"},
                               {"format_version", std::to_string(model_version)},
                               {"task", std::string(spell(model.task))},
                               {"classes", Json(model.classes).dump()},
                               {"schema", json_of(model.schema).dump()},
                               {"options", model.options},
                               {"annotations", model.annotations}}};
  for (const auto& [stage, kind] : stage_kinds(model)) {
    Json json{{"kind", kind}};
    if (kind == "scale_and_bias") json["scale"] = model.calibration.scale;
    file.metadata[stage] = json.dump();
  }
  if (model.validation.rows > 0) file.metadata["validation"] = json_of(model.validation).dump();
  if (!model.caveats.empty()) file.metadata["caveats"] = json_of(model.caveats).dump();
  for_each_vector(
      model, [&](const std::string& name, const auto& values) { file.write_vector(name, values); });
  write_encoder(model.encoder, file);

  Json members = Json::array();
  for (std::size_t m = 0; m < model.members.size(); ++m) {
    const Member& member = model.members[m];
    members.emplace_back(json_of(member))["kind"] = kind_of(member).name();
    kind_of(member).write(member, member_prefix(m), file);
  }
  file.metadata["members"] = members.dump();
  return serialize(file);
}

Model Model::from_bytes(std::string_view bytes) { return read_model(bytes, "the model"); }

void Model::save(const std::filesystem::path& path) const {
  OutputFile file(path);
  file.write(to_bytes());
  file.commit();
}

Model Model::load(const std::filesystem::path& path) {
  InputFile file(path);
  std::string_view bytes = file.peek(signature_size);
  if (unpack(file)) fail("{} is compressed, but a model must be a plain file", file.name());
  if (has_checksummed_header(bytes)) {
    for (std::size_t wanted = bytes.size(); bytes.size() == wanted;) bytes = file.peek(wanted *= 2);
  }
  return read_model(bytes, file.name());
}

}  // namespace polytome
