#pragma once

#include "base/notes.hpp"
#include "base/team.hpp"
#include "data/examples.hpp"

namespace polytome {

/// Brings labelled data into memory. Given a model, it reads that model's columns and classes;
/// otherwise it finds them.
Examples load_examples(const Data& data, const Options& options, const ModelParts* model,
                       Team& team, const Notes& notes);

/// The same for arrays whose targets are not wanted.
Examples load_features(const Arrays& arrays, const ModelParts& model, Team& team);

}  // namespace polytome
