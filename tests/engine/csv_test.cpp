#include <fmt/format.h>
#include <gmock/gmock.h>

#include "readers/reader.hpp"
#include "support.hpp"

namespace polytome::test {
namespace {

struct Cells {
  std::vector<double> numbers;
  std::vector<std::string> texts;
  std::vector<std::size_t> places;
};

Cells read_all(const std::filesystem::path& path, const Selection& selection, std::size_t threads) {
  ThreadPool pool(threads);
  Cells cells;
  read_chunks(*open_reader(path, {}), selection, pool, {}, [&](const Chunk& chunk, std::size_t) {
    const double* numbers = std::get<const double*>(chunk.numbers.values);
    cells.numbers.insert(cells.numbers.end(), numbers,
                         numbers + chunk.rows * chunk.numbers.columns);
    cells.texts.insert(cells.texts.end(), chunk.texts.begin(), chunk.texts.end());
    cells.places.append_range(chunk.places);
  });
  return cells;
}

TEST(Csv, RandomTablesComeBackWhole) {
  std::mt19937 random(0);
  for (const char* line_end : {"\n", "\r\n"}) {
    std::string file = fmt::format("text,number{}", line_end);
    Cells expected;
    for (std::size_t line = 2; file.size() < 5 * chunk_bytes; ++line) {
      if (random() % 20 == 0) {
        file += line_end;
        continue;
      }
      expected.places.push_back(line);
      std::string text = "<";
      for (std::size_t i = random() % 12; i > 0; --i) text += "ab,\"\n 5"[random() % 7];
      expected.texts.push_back(text += '>');
      line += std::ranges::count(text, '\n');
      if (text.find_first_of(",\n") != std::string::npos || random() % 2 == 0) {
        file += '"';
        for (const char c : text) file.append(c == '"' ? 2 : 1, c);
        file += '"';
      } else {
        file += text;
      }
      const auto whole = static_cast<double>(random() % 100'000);
      expected.numbers.push_back(random() % 2 == 0 ? whole : -whole / 7e5);
      const char* frame = std::array{"", "", " ", "\""}.at(random() % 4);
      file += fmt::format(",{0}{1}{0}{2}", frame, expected.numbers.back(), line_end);
    }
    TemporaryFolder folder;
    for (const std::size_t threads : {1, 3}) {
      const Cells cells = read_all(folder.write("a.csv", file), {{1}, {0}}, threads);
      EXPECT_EQ(cells.numbers, expected.numbers);
      EXPECT_EQ(cells.texts, expected.texts);
      EXPECT_EQ(cells.places, expected.places);
    }
  }
}

TEST(Csv, TheFirstErrorInTheFileIsTheOneReported) {
  std::string file = "a,b\n";
  for (int row = 2; row < 200'000; ++row)
    file += row >= 70'000 && row % 1000 == 0 ? "1\n" : "1,2\n";
  TemporaryFolder folder;
  EXPECT_THAT(error_of([&] { read_all(folder.write("a.csv", file), {{0, 1}}, 4); }),
              testing::HasSubstr("row 70000: 1 cell, but the header has 2"));
}

}  // namespace
}  // namespace polytome::test
