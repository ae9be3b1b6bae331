// Tables of numbers, and the lists that describe image sets.
#include <faceml/io/csv.hpp>
#include <faceml/io/identical_files.hpp>
#include <faceml/io/image_index.hpp>

#include "support/check.hpp"

using namespace faceml;
using namespace faceml::test;

namespace {

using Names = std::vector<std::string>;

Matrix<double> numbers(const std::string& text, const CsvOptions& options = {}) {
  return read_csv<double>(TempFolder().write("x.csv", text), options);
}

}  // namespace

TEST_CASE("one table, however it was saved") {
  const Eigen::Matrix2d expected{{5, 6.5}, {-7, 8}};
  for (const char* text : {"5,6.5\n-7,8", "x,y\n5,6.5\n-7,8\n", "\ufeff5,6.5\r\n-7,8\r\n",
                           "5\t6.5\r-7\t8\r", "a;b\n5;6,5\n-7;8\n", "  5   6.5\n -7   8 \n",
                           "My table\n\n\"x, cm\",y\n\"5\", +6.5,\n,,\n-7,8e0,\n",
                           "sep=;\n5;6.5\u00a0\n\u22127;8\n", "# by NumPy\n5|6.5\n-7|8\n"}) {
    INFO(std::string(text));
    CHECK(identical(numbers(text), expected));
  }
  CHECK(identical(numbers("age in years\n1\n2\n"), Eigen::Vector2d(1, 2)));
  CHECK(identical(numbers("0,1\n5,6.5\n-7,8", {.header = true}), expected));
}

TEST_CASE("text never becomes a number, and doubt is an error") {
  CHECK_ERROR("2 values on line 2", numbers("1,2,3\n4,5\n"));
  CHECK_ERROR("\"x\" on line 1, column 2", numbers("1,x\n3,4\n"));
  CHECK_ERROR("line 2, column 1", numbers("1,2\n,4\n"));
  CHECK_ERROR("\"nan\"", numbers("1,2\nnan,4\n"));
  CHECK_ERROR("\"#N/A\" on line 2", numbers("1,2\n#N/A,4\n"));
  CHECK_ERROR("\"n/a\" on line 2", numbers("age\nn/a\n4\n"));
  CHECK_ERROR("no value on line 3", numbers("x\n1\n\"\"\n5\n"));
  CHECK_ERROR("one column with decimal commas", numbers("x\n1,5\n2,5\n"));
  CHECK(identical(numbers("x\n1,5\n2,5\n", {.separator = ';'}), Eigen::Vector2d(1.5, 2.5)));
  CHECK_ERROR("decimal mark", numbers("1,5;2\n3.5;4\n"));
  CHECK_ERROR("fraction or thousands", numbers("1,234;2\n3;4\n"));
  CHECK(numbers("1,234;2\n3;4\n", {.decimal = ','})(0, 0) == 1.234);
  CHECK_ERROR("never closed", numbers("1,\"2\n3,4\n"));
  CHECK_ERROR("no row of numbers", numbers("x,y\n"));
  CHECK_ERROR("UTF-16", numbers(std::string("\xff\xfe"
                                            "1\0,\0",
                                            6)));
}

TEST_CASE_TEMPLATE("written numbers read back exactly", T, float, double) {
  const TempFolder folder;
  Matrix<T> x = Random(1).normal<T>(20, 3);
  x.row(0) << std::numeric_limits<T>::max(), std::numeric_limits<T>::min(), 0;
  write_csv(folder / "x.csv", x, {"a \"b\", c", "=1+1", "7"});
  const CsvTable<T> table = read_csv_table<T>(folder / "x.csv", {.header = true});
  CHECK(table.values == x);
  CHECK(table.columns == Names{"a \"b\", c", "'=1+1", "7"});
  write_csv(folder / "x.csv", labels_of({3, -1}));
  CHECK(contents(folder / "x.csv") == "3\n-1\n");
}

TEST_CASE("one list of images, however it was saved") {
  const TempFolder folder;
  const std::vector paths{folder.write("b/1 a.png", ""), folder.write("é.png", "")};
  for (const char* text :
       {"b/1 a.png;Lee, Bo\né.png;Ann\n", "path,label\nb\\1 a.png,\"Lee, Bo\"\n\né.png, Ann\n",
        "Staff\r\nName\tAge\tFile Name\r\nLee, Bo\t3\tb/1 a.png\r\nAnn\t\té.png\r\n"}) {
    INFO(std::string(text));
    const ImageList list = read_image_csv(folder.write("list.csv", text));
    CHECK(list.paths == paths);
    CHECK(list.names == Names{"Ann", "Lee, Bo"});
    CHECK(identical(list.labels, labels_of({1, 0})));
  }
  const auto read = [&](const char* text) {
    return read_image_csv(folder.write("list.csv", text));
  };
  CHECK(read("gone.png,a\né.png,b\né.png,\n").skipped.size() == 2);
  CHECK_ERROR("3 fields on line 2", read("path,label\né.png,Lee, Bo\n"));
  CHECK_ERROR("no column called label", read("path,age,town\né.png,3,Ulm\n"));
  CHECK_ERROR("several that may be it", read("image,name,class\né.png,first,Ann\n"));
  CHECK_ERROR("no column called path", read("a,b\n"));
}

TEST_CASE("LFW pairs list each file once") {
  const TempFolder folder;
  for (const char* name : {"B/B_0001.jpg", "B/B_0012.jpg", "A/A_0001.jpg"}) folder.write(name, "");
  const auto read = [&](const char* text) {
    return read_lfw_pairs(folder.write("pairs.txt", text), folder.path());
  };
  const ImagePairs set = read("10\t1\nB\t1\t12\r\nA 1 B 12\n");
  CHECK(set.pairs == std::vector<ImagePair>{{0, 1, true}, {2, 1, false}});
  CHECK(identical(set.labels, labels_of({1, 1, 0})));
  CHECK_ERROR("B_0002.jpg\" on line 1", read("B\t1\t2\n"));
}

TEST_CASE("identical files are grouped") {
  const TempFolder folder;
  std::vector<std::filesystem::path> paths;
  for (const char* text : {"abc", "x", "abd", "abc", "x", "abc"}) {
    paths.push_back(folder.write(std::to_string(paths.size()), text));
  }
  CHECK(find_identical_files(paths) == std::vector<Indices>{{0, 3, 5}, {1, 4}});
}

DATA_TEST("Yale has nine identical pairs and LFW's test list 1000 pairs") {
  CHECK(find_identical_files(list_images(data_path("yale")).paths).size() == 9);
  const ImagePairs lfw = read_lfw_pairs(data_path("lfw/pairsDevTest.txt"), data_path("lfw/images"));
  CHECK(lfw.pairs.size() == 1000);
  CHECK(lfw.paths.size() == 1549);
}
