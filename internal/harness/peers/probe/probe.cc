// Reads and writes files with ORC C++. The protocol is described in ../probe.go.

#include <cmath>
#include <cstring>
#include <iostream>
#include <limits>
#include <orc/OrcFile.hh>
#include <sstream>
#include <string>
#include <vector>

using Fields = std::vector<std::string>;
using Batch = orc::ColumnVectorBatch;
using Kind = orc::PredicateDataType;

static std::string spell(const Batch* batch, int64_t row);

static std::string members(const std::vector<Batch*>& children, int64_t from, int64_t to) {
  std::string text = "(";
  for (int64_t row = from; row < to; row++) {
    for (const Batch* child : children) text += spell(child, row) + ",";
  }
  return text + ")";
}

static std::string spell(const Batch* batch, int64_t row) {
  if (batch->hasNulls && !batch->notNull[row]) return "N";
  if (auto v = dynamic_cast<const orc::LongVectorBatch*>(batch)) return std::to_string(v->data[row]);
  if (auto v = dynamic_cast<const orc::DoubleVectorBatch*>(batch)) {
    int64_t bits;
    std::memcpy(&bits, v->data.data() + row, sizeof bits);
    return std::isnan(v->data[row]) ? "NaN" : std::to_string(bits);
  }
  if (auto v = dynamic_cast<const orc::Decimal64VectorBatch*>(batch)) return std::to_string(v->values[row]);
  if (auto v = dynamic_cast<const orc::Decimal128VectorBatch*>(batch)) return v->values[row].toString();
  if (auto v = dynamic_cast<const orc::StringVectorBatch*>(batch)) {
    std::string text = "x";
    for (int64_t i = 0; i < v->length[row]; i++) {
      unsigned char byte = v->data[row][i];
      text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    }
    return text;
  }
  if (auto v = dynamic_cast<const orc::TimestampVectorBatch*>(batch)) {
    return std::to_string(v->data[row]) + "." + std::to_string(v->nanoseconds[row]);
  }
  if (auto v = dynamic_cast<const orc::StructVectorBatch*>(batch)) return members(v->fields, row, row + 1);
  if (auto v = dynamic_cast<const orc::ListVectorBatch*>(batch)) {
    return members({v->elements.get()}, v->offsets[row], v->offsets[row + 1]);
  }
  if (auto v = dynamic_cast<const orc::MapVectorBatch*>(batch)) {
    return members({v->keys.get(), v->elements.get()}, v->offsets[row], v->offsets[row + 1]);
  }
  auto& v = dynamic_cast<const orc::UnionVectorBatch&>(*batch);
  return std::to_string(v.tags[row]) + ":" + spell(v.children[v.tags[row]], v.offsets[row]);
}

static double toDouble(const std::string& value) {
  if (value == "NaN") return std::numeric_limits<double>::quiet_NaN();
  int64_t bits = std::stoll(value);
  double number;
  std::memcpy(&number, &bits, sizeof number);
  return number;
}

static std::string toBytes(const std::string& value) {
  std::string bytes;
  for (size_t i = 1; i < value.size(); i += 2) bytes += static_cast<char>(std::stoi(value.substr(i, 2), nullptr, 16));
  return bytes;
}

static Kind kindOf(const orc::Type& type) {
  switch (type.getKind()) {
    case orc::BOOLEAN: return Kind::BOOLEAN;
    case orc::FLOAT: case orc::DOUBLE: return Kind::FLOAT;
    case orc::DECIMAL: return Kind::DECIMAL;
    case orc::STRING: case orc::VARCHAR: case orc::CHAR: return Kind::STRING;
    case orc::DATE: return Kind::DATE;
    case orc::TIMESTAMP: case orc::TIMESTAMP_INSTANT: return Kind::TIMESTAMP;
    default: return Kind::LONG;
  }
}

static orc::Literal literal(const orc::Type& type, const std::string& value) {
  switch (kindOf(type)) {
    case Kind::BOOLEAN: return orc::Literal(value == "1");
    case Kind::FLOAT: return orc::Literal(toDouble(value));
    case Kind::DECIMAL: return orc::Literal(orc::Int128(value), type.getPrecision(), type.getScale());
    case Kind::STRING: return orc::Literal(toBytes(value).data(), value.size() / 2);
    case Kind::DATE: return orc::Literal(Kind::DATE, std::stoll(value));
    case Kind::TIMESTAMP: return orc::Literal(std::stoll(value), std::stoi(value.substr(value.find('.') + 1)));
    default: return orc::Literal(static_cast<int64_t>(std::stoll(value)));
  }
}

static std::unique_ptr<orc::Reader> open(const std::string& file) {
  return orc::createReader(orc::readLocalFile(file), orc::ReaderOptions());
}

static void scan(const std::string& file) {
  auto reader = open(file);
  auto rows = reader->createRowReader();
  auto batch = rows->createRowBatch(1024);
  while (rows->next(*batch)) {
    for (uint64_t row = 0; row < batch->numElements; row++) std::cout << spell(batch.get(), row) << '\n';
  }
}

static void seek(const std::string& file, const Fields& targets) {
  auto reader = open(file);
  auto rows = reader->createRowReader();
  auto batch = rows->createRowBatch(1);
  for (const std::string& target : targets) {
    rows->seekToRow(std::stoull(target));
    std::cout << (rows->next(*batch) ? spell(batch.get(), 0) : "no row") << '\n';
  }
}

static void find(const std::string& file, const std::string& name, const Fields& values) {
  auto reader = open(file);
  uint64_t field = 0;
  while (reader->getType().getFieldName(field) != name) field++;
  const orc::Type& type = *reader->getType().getSubtype(field);
  for (const std::string& value : values) {
    auto builder = orc::SearchArgumentFactory::newBuilder();
    if (value == "N") {
      builder->isNull(name, kindOf(type));
    } else {
      builder->equals(name, kindOf(type), literal(type, value));
    }
    auto rows = reader->createRowReader(orc::RowReaderOptions().searchArgument(builder->build()));
    auto batch = rows->createRowBatch(1024);
    uint64_t read = 0, matches = 0;
    for (; rows->next(*batch); read += batch->numElements) {
      const Batch* column = dynamic_cast<orc::StructVectorBatch&>(*batch).fields[field];
      for (uint64_t row = 0; row < batch->numElements; row++) matches += spell(column, row) == value;
    }
    std::cout << read << ' ' << matches << '\n';
  }
}

static void write(const std::string& file, const std::string& type, Fields values) {
  auto schema = orc::Type::buildTypeFromString("struct<c:" + type + ">");
  auto out = orc::writeLocalFile(file);
  auto writer = orc::createWriter(*schema, out.get(), orc::WriterOptions().setColumnsUseBloomFilter({1}));
  auto batch = writer->createRowBatch(values.size());
  Batch* column = dynamic_cast<orc::StructVectorBatch&>(*batch).fields[0];
  for (size_t row = 0; row < values.size(); row++) {
    if (auto longs = dynamic_cast<orc::LongVectorBatch*>(column)) {
      longs->data[row] = std::stoll(values[row]);
    } else if (auto doubles = dynamic_cast<orc::DoubleVectorBatch*>(column)) {
      doubles->data[row] = toDouble(values[row]);
    } else {
      auto& strings = dynamic_cast<orc::StringVectorBatch&>(*column);
      values[row] = toBytes(values[row]);
      strings.data[row] = values[row].data();
      strings.length[row] = values[row].size();
    }
  }
  batch->numElements = column->numElements = values.size();
  writer->add(*batch);
  writer->close();
}

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    Fields fields;
    std::istringstream stream(line);
    for (std::string field; std::getline(stream, field, '\t');) fields.push_back(field);
    auto from = [&](int start) { return Fields(fields.begin() + start, fields.end()); };
    try {
      if (fields[0] == "scan") scan(fields[1]);
      else if (fields[0] == "seek") seek(fields[1], from(2));
      else if (fields[0] == "find") find(fields[1], fields[2], from(3));
      else if (fields[0] == "write") write(fields[1], fields[2], from(3));
      else throw std::invalid_argument("unknown request");
      std::cout << "OK" << std::endl;
    } catch (const std::exception& e) {
      std::cout << "ERROR " << e.what() << std::endl;
    }
  }
}
