#include "store/rocks/yielding_collector.h"

#include "store/util/scheduling.h"

namespace lrufs::store {
namespace {

class YieldingCollector final : public rocksdb::TablePropertiesCollector {
 public:
  rocksdb::Status AddUserKey(const rocksdb::Slice&, const rocksdb::Slice&, rocksdb::EntryType,
                             rocksdb::SequenceNumber, std::uint64_t) override {
    yield_if_due();
    return rocksdb::Status::OK();
  }

  rocksdb::Status Finish(rocksdb::UserCollectedProperties*) override {
    return rocksdb::Status::OK();
  }

  [[nodiscard]] rocksdb::UserCollectedProperties GetReadableProperties() const override {
    return {};
  }

  [[nodiscard]] const char* Name() const override { return "lrufs.YieldingCollector"; }
};

class YieldingCollectorFactory final : public rocksdb::TablePropertiesCollectorFactory {
 public:
  rocksdb::TablePropertiesCollector* CreateTablePropertiesCollector(Context) override {
    return new YieldingCollector;  // RocksDB owns it
  }

  [[nodiscard]] const char* Name() const override { return "lrufs.YieldingCollectorFactory"; }
};

}  // namespace

std::shared_ptr<rocksdb::TablePropertiesCollectorFactory> make_yielding_collector() {
  return std::make_shared<YieldingCollectorFactory>();
}

}  // namespace lrufs::store
