#pragma once

#include <stdexcept>
#include <string>

namespace polytome {

/// The base of every error that Polytome reports. Messages put option names in `backticks`, so
/// that each interface can respell them.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The call is wrong, whatever the data: an unknown option, a value out of range.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The data or the model file cannot be used, or training on it failed.
class DataError : public Error {
 public:
  using Error::Error;
};

/// The progress callback stopped training before there was any model.
class Interrupted : public Error {
 public:
  using Error::Error;
};

/// The operating system refused to read or write a file.
class FileError : public Error {
 public:
  FileError(const std::string& message, int error_number)
      : Error(message), error_number_(error_number) {}
  [[nodiscard]] int error_number() const { return error_number_; }

 private:
  int error_number_;
};

}  // namespace polytome
