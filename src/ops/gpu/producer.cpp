#include "ops/gpu/producer.hpp"

namespace cubelet::library {

template <class Sum>
void ProducedProduct<Sum>::run() const {
  // A stage is loaded by every cube of the cluster, so each of them hears from all the planes that read it.
  const Barriers full(pipeline.stages, 1), empty(pipeline.stages, pipeline.planes() * cluster_dim());
  const Output::Write write = out.writer(pipeline);
  const TileOrder tiles(out.tensor(), pipeline);
  const Index plane = plane::broadcast(plane_pos(), 0), lane = unit_pos_plane();
  Ring ring{pipeline.stages};

  const auto produce = [&](const Corner& corner) {
    for (const Index& step : range(steps).unroll(1)) {
      empty[ring.stage].wait(ring.round + 1);
      full[ring.stage].arrive_and_expect(stage_bytes);
      load(corner, step, ring.stage, full[ring.stage]);
      ring.advance();
    }
  };
  const auto consume = [&](const Corner& corner) {
    plane::Matrix<Sum> sum(pipeline.plane_rows(), pipeline.plane_columns());
    Index last_stage = 0;
    const auto hand_back = [&](const Bool& has_read) {
      if_ (has_read & (lane < cluster_dim())) arrive_after_reading(in_cube(empty[last_stage], lane));
    };
    for (const Index& step : range(steps).unroll(1)) {
      full[ring.stage].wait(ring.round);
      multiply(sum, ring.stage);
      hand_back(step > 0);
      last_stage = ring.stage;
      ring.advance();
    }
    wait_mma(sum);
    hand_back(true);
    write({corner.batch, corner.row + plane * pipeline.plane_rows(), corner.column}, Output::elements_of(sum));
  };

  if_ (plane < pipeline.planes()) {
    tiles.for_each(consume);
  } else {
    if_ (lane == 0) tiles.for_each(produce);
  }
}

template struct ProducedProduct<float>;
template struct ProducedProduct<std::int32_t>;

}  // namespace cubelet::library
