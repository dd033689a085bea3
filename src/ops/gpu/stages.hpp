// A factor's stages in shared memory, in a kernel.
#pragma once

#include "ops/gpu/pipeline.hpp"

namespace cubelet::library {

/// A stage is one or more boxes, each a tile of the factor's map, side by side along the rows of a left factor or the
/// columns of a right one.
template <class T>
class Stages {
 public:
  /// `along_depth` says whether the map's last axis is the depth.
  template <class Kind>
  Stages(const TensorMap<const T, Kind>& map, const Pipeline& pipeline, bool is_left, bool along_depth)
      : side_(is_left ? pipeline.tile.rows : pipeline.tile.columns),
        depth_(pipeline.tile.depth),
        box_side_(map.tile_shape(along_depth ? -2 : -1)),
        swizzle_(swizzle_of(map.tile_shape(-1) * std::int64_t{sizeof(T)})),
        is_left_(is_left),
        along_depth_(along_depth),
        all_(shared<T>(std::int64_t{pipeline.stages} * side_ * depth_)) {}

  int boxes() const { return side_ / box_side_; }
  int bytes() const { return side_ * depth_ * static_cast<int>(sizeof(T)); }

  Array<T> box(const Index& stage, const Index& number) const {
    return all_.slice((stage * side_ + number * box_side_) * depth_, all_.size());
  }
  SharedMatrix<T> matrix(const Index& stage) const {
    return {box(stage, 0), is_left_ ? side_ : depth_, is_left_ ? depth_ : side_, swizzle_,
            along_depth_ == is_left_ ? MatrixOrder::row_major : MatrixOrder::column_major};
  }

  /// Of a box in a map of matrices, whose batch is broadcast.
  Position coordinates(const TensorMap<const T, Tiled>& map, const Corner& corner, const Index& step,
                       const Index& number) const {
    Position at;
    for (const Index& position : corner.batch) at.push_back(min(position, map.shape(static_cast<int>(at.size())) - 1));
    const Index outer = (is_left_ ? corner.row : corner.column) + number * box_side_;
    at.push_back(along_depth_ ? outer : Index(step * depth_));
    at.push_back(along_depth_ ? Index(step * depth_) : outer);
    return at;
  }

  /// Each cube of the cluster loads some boxes for all. `at` gives the coordinates of one.
  void load_for_cluster(const TensorMap<const T, Tiled>& map, const Index& stage, const Barrier& barrier,
                        const std::function<Position(const Index& number)>& at) const {
    for (int first = 0; first < boxes(); first += cluster_dim()) {
      const Index number = first + cube_pos_cluster();
      map.multicast(box(stage, number), at(number), barrier, (1 << cluster_dim()) - 1);
    }
  }

 private:
  int side_, depth_, box_side_;
  Swizzle swizzle_;
  bool is_left_, along_depth_;
  Array<T> all_;
};

/// Goes round the stages of a pipeline, and counts the rounds.
struct Ring {
  int stages;
  Index stage = 0, round = 0;

  void advance() {
    const Bool wraps = stage == stages - 1;
    stage = select(wraps, 0, stage + 1);
    round += Index(wraps);
  }
};

}  // namespace cubelet::library
