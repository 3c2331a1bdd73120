// Two writers of one model file.
#include "kinds.h"
#include "support/files.h"

namespace walnut::test {
namespace {

class TwoWritersTest : public testing::Test {
 protected:
  TwoWritersTest() { trained_.Save(file_); }

  void ForgetMeanwhile() const { Model::Load(file_).Forget({"bob"}).model.Save(file_); }

  const TempFolder folder_;
  const std::filesystem::path file_ = folder_ / "model";
  const Model trained_ = models::Fit(LogOf("ann:a bob:b cy:a"), {.model = ModelKind::kPopular});
};

TEST_F(TwoWritersTest, AChangeToAnOutdatedModelIsRefused) {
  std::filesystem::create_symlink("model", folder_ / "link");
  const Model loaded = Model::Load(folder_ / "link");
  ForgetMeanwhile();
  for (const Model& changed :
       {loaded.Update(LogOf("dee:a")).model, loaded.Update(LogOf("ann:a")).model, loaded.Forget({"nobody"}).model,
        loaded.UpdateItems({}).model, trained_.Forget({"ann"}).model}) {
    EXPECT_TRUE(Fails([&] { changed.Save(file_); }, ErrorCode::kAborted, {"another writer", file_.string()}));
    changed.Save(folder_ / "elsewhere");
  }
  EXPECT_FALSE(Model::Load(file_).FindUser("bob"));
}

TEST_F(TwoWritersTest, OneWriterMaySaveAgainAndAgain) {
  const Model loaded = Model::Load(file_);
  loaded.Forget({"ann"}).model.Save(file_);
  Model::Load(file_).Forget({"nobody"}).model.Save(file_);  // Another writer, who changes no byte.
  loaded.Forget({"ann", "bob"}).model.Save(file_);
  EXPECT_EQ(Model::Load(file_).info().users, 1);
}

TEST_F(TwoWritersTest, AModelThatTheFileHeldMayBePutBack) {
  const Model loaded = Model::Load(file_);
  loaded.Forget({"ann"}).model.Save(file_);
  ForgetMeanwhile();
  loaded.Save(file_);
  EXPECT_EQ(Model::Load(file_).info().users, 3);
}

}  // namespace
}  // namespace walnut::test
