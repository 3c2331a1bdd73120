#include "cluster/sequence/checkpoint.h"

#include "models/kinds/sequence/network.h"

namespace walnut::cluster {
namespace {

using models::sequence::Checkpointer;
using models::sequence::ElementsOf;
using models::sequence::Position;

// For one of the server's tables.
MatrixView<float> AddWhole(Graph& graph, Value stripe, const Striping& striping) {
  return ElementsOf(graph.Variable(stripe.name(), Tensor(DType::kFloat32, {striping.rows, striping.width})))
      .Matrix<float>();
}

void Scatter(const World& world, const Striping& striping, MatrixView<float> whole, std::span<float> stripe) {
  Buffer<float> stripes(whole.rows() * whole.cols());
  Bounds bounds(world.size() + 1);
  for (int server = 0; world.is_first() && server < world.size(); ++server) {
    striping.Read(whole, server, std::span(stripes).subspan(bounds[server]));
    bounds[server + 1] = bounds[server] + striping.PlacesOn(server) * striping.width;
  }
  CopyElements(world.Exchange<float>(stripes, bounds).From(0), stripe);
}

}  // namespace

void ServerCheckpoint::Save(const Position& position) const {
  Graph graph;
  for (const Value table : server.tables()) {
    const Received<float> stripes = world.Gather<float>(ElementsOf(table).Flat<float>());
    if (!world.is_first()) continue;
    const MatrixView whole = AddWhole(graph, table, striping);
    for (int rank = 0; rank < world.size(); ++rank) striping.Write(stripes.From(rank), rank, whole);
  }
  if (world.is_first()) Checkpointer(graph, fingerprint, most_epochs).Save(position, file);
  world.RollCall();  // So that the ranks' clocks start the next interval together.
}

Position ServerCheckpoint::Restore() const {
  const std::vector<Value> tables = server.tables();
  Graph graph;
  std::vector<MatrixView<float>> wholes(tables.size());
  Position position;
  if (world.is_first()) {
    for (size_t i = 0; i < tables.size(); ++i) wholes[i] = AddWhole(graph, tables[i], striping);
    position = Checkpointer(graph, fingerprint, most_epochs).Restore(file);
  }
  for (size_t i = 0; i < tables.size(); ++i) Scatter(world, striping, wholes[i], ElementsOf(tables[i]).Flat<float>());

  position.epochs.resize(world.Broadcast(position.epochs.size()));
  world.Broadcast(std::span(position.epochs));
  position.current = world.Broadcast(position.current);
  position.batch = world.Broadcast(position.batch);
  position.steps = world.Broadcast(position.steps);
  server.set_steps(position.steps);
  return position;
}

}  // namespace walnut::cluster
