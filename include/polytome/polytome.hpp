// This header includes Polytome's whole public API.
#pragma once

#include "polytome/data.hpp"
#include "polytome/encoder.hpp"
#include "polytome/error.hpp"
#include "polytome/evaluate.hpp"
#include "polytome/explain.hpp"
#include "polytome/export.hpp"
#include "polytome/functions.hpp"
#include "polytome/group.hpp"
#include "polytome/model.hpp"
#include "polytome/network.hpp"
#include "polytome/options.hpp"
#include "polytome/output_file.hpp"
#include "polytome/predict.hpp"
#include "polytome/report.hpp"
#include "polytome/system.hpp"
#include "polytome/train.hpp"
