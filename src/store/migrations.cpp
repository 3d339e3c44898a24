#include "store/migrations.hpp"

#include "store/json.hpp"

namespace polytome {

bool migrate_model(TensorFile& file) {
  std::string& version = file.metadata["format_version"];
  if (version == "1") {  // In version 1, every member was a network.
    nlohmann::json members = parse_json(file.metadata["members"]);
    for (nlohmann::json& member : members) member["kind"] = "network";
    file.metadata["members"] = members.dump();
    version = "2";
  }
  return version == std::to_string(model_version);
}

bool migrate_checkpoint(TensorFile& file) {
  std::string& version = file.metadata["format_version"];
  if (version == "1") {  // Version 1 was saved only between epochs.
    static const std::string zero(8, '\0');
    for (const char* name : {"steps_in_epoch", "running_loss", "running_right"})
      file.tensors[name] = {"U32", {2}, zero};
    file.metadata["rules"] = "first_release";
    version = "2";
  }
  return version == checkpoint_version;
}

}  // namespace polytome
