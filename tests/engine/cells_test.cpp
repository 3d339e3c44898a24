#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "data/dates.hpp"
#include "data/numbers.hpp"
#include "readers/plain_number.hpp"
#include "support.hpp"

namespace polytome::test {
namespace {

using Kind = NumberCell::Kind;

TEST(Cells, NumbersThatNeedNoContext) {
  const std::vector<std::pair<std::string, double>> cases{{"1,234.5", 1234.5},
                                                          {"1.234,5", 1234.5},
                                                          {"1,234,567", 1234567},
                                                          {"1.234.567", 1234567},
                                                          {"0,125", 0.125},
                                                          {"1 234,5", 1234.5},
                                                          {"1'234.5", 1234.5},
                                                          {"12,34,567", 1234567},
                                                          {"12.3 %", 0.123},
                                                          {"-$5", -5},
                                                          {"$-5", -5},
                                                          {"($5.50)", -5.5},
                                                          {"5,5 €", 5.5},
                                                          {"−3", -3},
                                                          {"3-", -3},
                                                          {"+.5", 0.5},
                                                          {"1,5e3", 1500},
                                                          {"TRUE", 1},
                                                          {"1234.567", 1234.567}};
  for (const auto& [text, value] : cases) EXPECT_EQ(read_number(text, {}).value, value) << text;
  for (const char* text :
       {"1,2,3", "1.2.3", "<0.5", "5more", "-", "$", "--5", "1 2", "2024-01", "."}) {
    EXPECT_EQ(read_number(text, {}).kind, Kind::other) << text;
  }
}

TEST(Cells, OnlyThreeDigitsAfterAMarkAreAmbiguous) {
  EXPECT_EQ(read_number("1,234", {}).kind, Kind::ambiguous);
  EXPECT_EQ(read_number("1.234", {}).kind, Kind::ambiguous);
  EXPECT_EQ(read_number("1,234", DecimalMark::point).value, 1234);
  EXPECT_EQ(read_number("1,234", DecimalMark::comma).value, 1.234);
  EXPECT_EQ(read_number("1.234", DecimalMark::comma).value, 1234);
}

TEST(Cells, ThePlainPathAgreesWithStrtod) {
  std::mt19937 random(0);
  for (int i = 0; i < 200'000; ++i) {
    std::string cell;
    for (std::size_t n = random() % 22; n > 0; --n) cell += static_cast<char>('0' + random() % 10);
    for (std::size_t n = random() % 3; n > 0; --n) {
      cell.insert(random() % (cell.size() + 1) / (1 + random() % 4), 1, "..-e:/\xfa"[random() % 7]);
    }
    char* stop = nullptr;
    const double expected = std::strtod(cell.c_str(), &stop);
    std::string line = cell + ",7\n" + std::string(number_overrun, '5');
    char* cursor = line.data();
    double value = NAN;
    const bool read = read_plain_number(cursor, &line[cell.size() + 2], ',', '.', value);
    if (expected == 0 && cell.contains('e')) continue;  // Underflow may be refused.
    ASSERT_EQ(read, !cell.empty() && *stop == 0 && std::abs(expected) <= 1e30) << cell;
    ASSERT_TRUE(!read || (value == expected && *cursor == ',')) << cell;
  }
}

TEST(Cells, Dates) {
  constexpr double day = 1'706'659'200;  // 31 January 2024
  for (const char* text :
       {"2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-Jan-24",
        "January 31, 2024", "2024-01-31T01:30:00+01:30", "1/31/2024 12:00 AM"}) {
    EXPECT_EQ(read_date(text).under({}), day) << text;
  }
  EXPECT_EQ(read_date("2024-01-31 1:02:03.5 PM").under({}), day + 46'923.5);
  EXPECT_EQ(iso_date(day + 46'923.5), "2024-01-31T13:02:03.500");
  EXPECT_FALSE(read_date("01/02/2024").under({}));
  EXPECT_FALSE(read_date("31/01/2024").under(DateOrder::mdy));
  for (const char* text :
       {"2023-02-29", "1.2.10", "555-12-3456", "2024-01-31x", "May", "", "1 2 2024"}) {
    EXPECT_FALSE(read_date(text).is_date()) << text;
  }
}

}  // namespace
}  // namespace polytome::test
