#include "ops/gpu/output.hpp"

namespace cubelet::library {
namespace {

constexpr int box_rows = 16, box_row_bytes = 128;

template <class Use>
void with_mapped_type(Elem elem, Use use) {
  among<f16, bf16, float, std::int32_t>(elem, use);
}

/// In swizzled boxes that follow each other. For a unit's element of a fragment, the quotients by 8 are constants and
/// the remainders are the same throughout. Written in those, the compiler needs few registers for all the addresses.
Index place_in_boxes(const Index& row, const Index& column, int width) {
  const int per_chunk = width / 8;
  const Index upper_rows = row / 8 * 8, line = row - upper_rows, left = column / 8 * 8, within = column - left;
  const Index further = within / per_chunk, chunk = (left % width / per_chunk + further) ^ line;
  return line * width + chunk * per_chunk + (within - further * per_chunk) +
         (left / width * box_rows + upper_rows) * width;
}

}  // namespace

bool OutputBuffers::can_map() const {
  bool has_type = false;
  with_mapped_type(out.elem, [&]<class T>() { has_type = true; });
  return has_type && can_be_mapped(out);
}

Output::Form Output::register_buffers(const OutputBuffers& buffers, KernelLauncher& launcher) {
  Form form{LaunchArg<Sink>::register_arg(buffers.out, launcher),
            LaunchArg<Sources>::register_arg(buffers.extras, launcher), buffers.epilogue, std::nullopt};
  if (!buffers.is_mapped) return form;
  with_mapped_type(buffers.out.elem, [&]<class T>() {
    const Tiled boxes = swizzled_tiles(buffers.out, box_rows, box_row_bytes / sizeof(T));
    form.map = LaunchArg<TensorMap<T, Tiled>>::register_arg(tensor_map(Buffer<T>(buffers.out.raw), boxes), launcher);
  });
  return form;
}

/// Each plane has boxes of its own, and one of its units stores them while the plane goes on.
template <class T>
Output::Write Output::writer_through(const TensorMap<T, Tiled>& map, const Pipeline& pipeline) const {
  const int width = map.tile_shape(-1), piece = pipeline.piece;
  const Array<T> boxes = shared<T>(std::int64_t{pipeline.tile.rows} * piece);
  return [=, this, planes = pipeline.planes(), columns = pipeline.tile.columns](const Corner& corner,
                                                                                const Elements& elements) {
    const Index own = plane_pos() % planes * (box_rows * piece);
    const Bool stores = unit_pos_plane() == 0;
    for (int first = 0; first < columns; first += piece) {
      if_ (stores) wait_stores();
      elements([&](const Index& row, const Index& column, const Element& sum) {
        if_ ((column >= first) & (column < first + piece)) {
          // The store leaves out what lies outside, but the extras must not be read there.
          const Element value = finish_sum(extras_, epilogue_, corner.batch, min(corner.row + row, out_.shape(-2) - 1),
                                           min(corner.column + column, out_.shape(-1) - 1), sum);
          boxes[own + place_in_boxes(row, column - first, width)] = value.as<T>();
        }
      });
      fence_async();
      sync_plane();
      if_ (stores) {
        for (const Index& column : range(0, piece, width).unroll(1)) {
          Position at = corner.batch;
          at.push_back(corner.row);
          at.push_back(corner.column + first + column);
          map.store(boxes.slice(own + column * box_rows, boxes.size()), at);
        }
        commit_stores();
      }
    }
  };
}

Output::Output(const Form& form, KernelBuilder& builder)
    : out_(LaunchArg<Sink>::expand(form.out, builder)),
      extras_(LaunchArg<Sources>::expand(form.extras, builder)),
      epilogue_(form.epilogue) {
  if (!form.map) return;
  with_mapped_type(out_.elem(), [&, format = *form.map]<class T>() {
    through_map_ = [map = LaunchArg<TensorMap<T, Tiled>>::expand(format, builder)](
                       const Output& output, const Pipeline& pipeline) { return output.writer_through(map, pipeline); };
  });
}

Output::Write Output::writer(const Pipeline& pipeline) const {
  if (through_map_) return through_map_(*this, pipeline);
  return [this](const Corner& corner, const Elements& elements) {
    const Index rows = out_.shape(-2) - corner.row, columns = out_.shape(-1) - corner.column;
    elements([&](const Index& row, const Index& column, const Element& sum) {
      if_ ((row < rows) & (column < columns)) {
        write_sum(out_, extras_, epilogue_, corner.batch, corner.row + row, corner.column + column, sum);
      }
    });
  };
}

}  // namespace cubelet::library
