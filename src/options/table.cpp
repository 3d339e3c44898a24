#include "options/table.hpp"

#include <limits>

#include "base/limits.hpp"

namespace polytome {
namespace {

template <class T>
constexpr T Options::* from_reading(T ReadOptions::* member) {
  return member;
}

}  // namespace

std::span<const OptionRow> option_table() {
  constexpr double endless = std::numeric_limits<double>::infinity();
  constexpr Range none;
  constexpr Range fraction{0, 1, Range::Ends::open_above};
  constexpr Range non_negative{0, 1e9};
  constexpr Range count{1, 1e9};
  // clang-format off
  static const OptionRow rows[] = {  // NOLINT(*-avoid-c-arrays)
    {"target", &Options::target, "Data", Scope::file, "", none,
     "The column of labels; several 0/1 columns, or a pattern with *, mean multi-label. By "
     "default the column named label, target or class, or the label_* columns, or else the last."},
    {"label_separator", &Options::label_separator, "Data", Scope::file, "", none,
     "Multi-label: the target is one column that lists each row's labels, with this between them."},
    {"missing_label", &Options::missing_label, "Data", Scope::file, "", none,
     "A spelling, such as NA, that means that a row has no label. A blank always does."},
    {"type", &Options::type, "Data", Scope::table, "", none,
     "COLUMN=TYPE, in place of the inferred type: number, boolean, category, date, text, or "
     "identifier, which is left out. COLUMN may have *."},
    {"drop", &Options::drop, "Data", Scope::table, "", none,
     "A column to leave out. It may have *."},
    {"weight", &Options::weight, "Data", Scope::file, "", none,
     "A column of row weights."},
    {"class_weight", &Options::class_weight, "Data", Scope::any, "", none,
     "CLASS=WEIGHT, or 'balanced' to give each class the same total weight. For multi-label, it "
     "weighs each label's positive rows. The automatic model shifts its decisions by them, not its "
     "probabilities."},
    {"group", &Options::group, "Data", Scope::validated, "", none,
     "A column, such as a patient's number, whose rows are held out together. It is not a feature."},
    {"time", &Options::time, "Data", Scope::validated, "", none,
     "A column of dates or numbers: validate on rows later than those trained on."},
    {"scale", &Options::scale, "Data", Scope::fresh, "auto", none,
     "auto standardizes each number column, divides the bytes of images by 255, and brings sparse "
     "features within -1 to 1."},

    {"encoding", from_reading(&Options::encoding), "Reading", Scope::reading, "", none,
     "The text's encoding, if it is not UTF-8: a name that iconv knows, such as cp1252 or utf-16."},
    {"delimiter", from_reading(&Options::delimiter), "Reading", Scope::reading, "", none,
     "The character between cells, or tab. By default a comma, semicolon, tab or pipe is found."},
    {"header", from_reading(&Options::header), "Reading", Scope::reading, "", none,
     "Whether the table's first row names its columns. By default this is found."},
    {"decimal", from_reading(&Options::decimal), "Reading", Scope::reading, "", none,
     "The decimal mark, for cells such as 1,234 where the file does not show it."},
    {"date_order", from_reading(&Options::date_order), "Reading", Scope::reading, "", none,
     "Day or month first, for dates such as 01/02/2024 where the file does not show it."},
    {"index_base", from_reading(&Options::index_base), "Reading", Scope::reading, "", {0, 1},
     "The index of a LIBSVM file's first feature. By default the model's or, in training, 1 unless "
     "the file has a 0."},
    {"image_column", from_reading(&Options::image_column), "Reading", Scope::reading, "", none,
     "The column that holds each row's picture, as a path from the table's folder."},
    {"backbone", from_reading(&Options::backbone), "Reading", Scope::any, "", none,
     "An ONNX file of a pretrained network that turns pictures into features. Prediction needs the "
     "same file."},

    {"features", &Options::features, "Pictures", Scope::fresh, "", none,
     "What the model sees of a picture. By default patches; backbone if one is given; pixels for an "
     "IDX file with a linear or mlp model."},
    {"image_size", &Options::image_size, "Pictures", Scope::fresh, "", {4, 512},
     "The longer side that pictures are resized to. By default at most 32 for pixels, and chosen by "
     "validation for patches."},
    {"flip", &Options::flip, "Pictures", Scope::fresh, "", none,
     "Also train on each picture mirrored left to right."},
    {"shift", &Options::shift, "Pictures", Scope::fresh, "", {0, 0.5},
     "Also train on two copies of each picture, moved by up to this fraction of its sides."},

    {"model", &Options::model, "Model", Scope::any, "auto", none,
     "linear is softmax regression and mlp is a dense network. auto cross-validates an ensemble of "
     "both and calibrates it; an option of linear or mlp implies that model instead."},
    {"hidden", &Options::hidden, "Model", Scope::network, "256,128", {1, limits::units},
     "The widths of the hidden layers. Implies mlp."},
    {"activation", &Options::activation, "Model", Scope::network, "relu", none,
     "The hidden layers' activation."},
    {"dropout", &Options::dropout, "Model", Scope::network, "0", fraction,
     "The fraction of each hidden layer's outputs that training zeroes."},
    {"per_label", &Options::per_label, "Model", Scope::network, "false", none,
     "For multi-label, train one network per label in place of a shared one."},
    {"C", &Options::C, "Model", Scope::linear, "1", {1e-20, endless},
     "The inverse strength of the penalty, as in scikit-learn; inf means none. Implies linear."},

    {"effort", &Options::effort, "Automatic model", Scope::automatic, "normal", none,
     "Trades time for accuracy."},
    {"time_limit", &Options::time_limit, "Automatic model", Scope::automatic, "", {0.001, 1e9},
     "The most seconds to take. Training is shortened to fit, so the model depends on the machine."},
    {"folds", &Options::folds, "Automatic model", Scope::crossed, "", {2, 100},
     "The number of folds. By default it follows from the effort and the data's size."},
    {"positive", &Options::positive, "Automatic model", Scope::automatic, "", none,
     "The class that must not be missed. Its recall and precision are reported."},
    {"min_recall", &Options::min_recall, "Automatic model", Scope::automatic, "", fraction,
     "Lower the positive class's threshold until its recall reaches this fraction."},

    {"optimizer", &Options::optimizer, "Training", Scope::any, "", none,
     "lbfgs is the full-batch solver (on sparse inputs, Newton's method), for linear models only and their default. The others take "
     "minibatches; adam is the default for networks."},
    {"tolerance", &Options::tolerance, "Training", Scope::full_batch, "1e-5", fraction,
     "Stop when the estimated distance to the optimum is this fraction of the objective."},
    {"max_iterations", &Options::max_iterations, "Training", Scope::full_batch, "1000", count,
     "The most iterations of the full-batch solver."},
    {"epochs", &Options::epochs, "Training", Scope::minibatch, "200", count,
     "The most passes over the training rows."},
    {"batch_size", &Options::batch_size, "Training", Scope::minibatch, "", count,
     "Rows per step. By default from 32 to 256, growing with the data."},
    {"learning_rate", &Options::learning_rate, "Training", Scope::minibatch, "", non_negative,
     "The first step size. By default 0.001, or 0.01 for sgd."},
    {"schedule", &Options::schedule, "Training", Scope::minibatch, "plateau", none,
     "plateau halves the rate after three epochs without a new best; cosine and linear bring it to "
     "zero over the epochs."},
    {"patience", &Options::patience, "Training", Scope::minibatch, "10", non_negative,
     "Stop after this many epochs without a new best loss, and keep the best weights. 0 runs every "
     "epoch and keeps the last."},
    {"min_delta", &Options::min_delta, "Training", Scope::minibatch, "0.0001", non_negative,
     "A smaller fall in loss does not count as a new best for patience and the plateau schedule."},
    {"validation_fraction", &Options::validation_fraction, "Training", Scope::split, "", fraction,
     "The fraction of each class held out for validation. By default 0.1, or 0 where patience is 0 or "
     "there are under 50 rows; stopping then goes by the training loss."},
    {"l2", &Options::l2, "Training", Scope::network, "0", non_negative,
     "Adds l2 / 2 times the sum of squared weights to the mean loss."},
    {"weight_decay", &Options::weight_decay, "Training", Scope::minibatch, "", non_negative,
     "Decoupled decay: each step shrinks all parameters by this times the rate. By default 0, or "
     "0.01 for adamw."},
    {"momentum", &Options::momentum, "Training", Scope::momentum, "", fraction,
     "By default 0.9 for sgd and 0 for rmsprop."},
    {"nesterov", &Options::nesterov, "Training", Scope::sgd, "false", none,
     "Use Nesterov's momentum in sgd."},
    {"beta1", &Options::beta1, "Training", Scope::adam, "0.9", fraction,
     "The decay of Adam's mean gradient."},
    {"beta2", &Options::beta2, "Training", Scope::adam, "0.999", fraction,
     "The decay of Adam's mean squared gradient."},
    {"rho", &Options::rho, "Training", Scope::rmsprop, "0.9", fraction,
     "The decay of RMSprop's mean squared gradient."},
    {"epsilon", &Options::epsilon, "Training", Scope::adaptive, "1e-7", {1e-30, 1e9},
     "Keeps Adam and RMSprop from dividing by zero, placed as in Keras."},
    {"shuffle", &Options::shuffle, "Training", Scope::minibatch, "true", none,
     "Visit the rows in a new order each epoch."},
    {"lazy", &Options::lazy, "Training", Scope::minibatch, "true", none,
     "With sparse inputs, a step updates only the weights of the features in its batch."},
    {"normalize_weights", &Options::normalize_weights, "Training", Scope::minibatch, "true", none,
     "Divide the weighted loss by the sum of the weights; false divides by the rows, as Keras does."},

    {"seed", &Options::seed, "Run", Scope::any, "0", {0, 0x1p63},
     "Decides the first weights, the split, the shuffling and dropout."},
    {"threads", &Options::threads, "Run", Scope::any, "0", {0, 1024},
     "0 uses every available core. The model does not depend on it."},
    {"device", &Options::device, "Run", Scope::any, "cpu", none,
     "Where to train. cuda needs a build with CUDA, and dense features."},
    {"precision", &Options::precision, "Run", Scope::any, "float32", none,
     "How far a GPU may round its products' inputs in training. The weights stay in float32."},
    {"memory", &Options::memory, "Run", Scope::any, "", none,
     "A size such as 512M or 8G. Files that need more are cached on disk and streamed. By default "
     "three quarters of what the machine or the container allows."},
    {"cache", &Options::cache, "Run", Scope::any, "", none,
     "The folder for that cache. By default $TMPDIR, /var/tmp or the current one: the first on a disk."},
    {"checkpoint", &Options::checkpoint, "Run", Scope::any, "", none,
     "A file that keeps training's progress."},
    {"resume", &Options::resume, "Run", Scope::any, "", none,
     "Continue from the checkpoint, if there is one, to the model that one run would have given."},
  };
  // clang-format on
  return rows;
}

}  // namespace polytome
