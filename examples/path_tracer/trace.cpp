#include "trace.hpp"

#include <cubelet/ops/random.hpp>
#include <numbers>

using namespace cubelet;

namespace tracer {
namespace {

constexpr int most_bounces = 12;
constexpr float far = 1e30f;
constexpr float clearance = 1e-3f;  // Keeps a ray from meeting the surface that it starts on.

struct Ray {
  Vector origin, direction;
};

/// `far` if the ray misses.
F32 distance_to(const Var<Sphere>& sphere, const Ray& ray) {
  Vector to_centre = load(sphere.field(&Sphere::centre)) - ray.origin;
  F32 along = dot(to_centre, ray.direction), radius = sphere.field(&Sphere::radius);
  Vector aside = to_centre - ray.direction * along;
  F32 square = radius * radius - dot(aside, aside), half_chord = sqrt(max(square, 0));
  F32 distance = select(along - half_chord > clearance, along - half_chord, along + half_chord);
  return select(square >= 0 && distance > clearance, distance, far);
}

/// Where light that leaves a surface against `in` may have come from. `outwards` is the surface's normal.
Vector scatter(const I32& surface, const Vector& in, const Vector& outwards, ops::Random& random) {
  Bool is_entering = dot(in, outwards) < 0;
  Vector normal = outwards * select(is_entering, F32(1), -1);
  F32 cosine = -dot(in, normal), chance = random.uniform();
  Vector out = in + normal * (2 * cosine);
  if_ (surface == +matte) {
    // A point on the unit sphere that rests on the surface gives Lambert's distribution.
    F32 z = 2 * chance - 1, around = sqrt(1 - z * z), angle = 2 * std::numbers::pi * random.uniform();
    out = normal * 1.0001f + Vector{around * cos(angle), around * sin(angle), z};
  } else if_ (surface == +glass) {
    // Snell's law and Fresnel's equations. Beyond the critical angle, `beyond` is 0 and all is reflected.
    F32 ratio = select(is_entering, F32(1 / refractive_index), refractive_index);
    F32 beyond = sqrt(max(1 - ratio * ratio * (1 - cosine * cosine), 0));
    F32 s = (ratio * cosine - beyond) / (ratio * cosine + beyond),
        p = (cosine - ratio * beyond) / (cosine + ratio * beyond);
    if_ (chance >= (s * s + p * p) / 2) out = in * ratio + normal * (ratio * cosine - beyond);
  }
  return unit(out);
}

Vector light_along(Ray ray, Array<const Sphere> spheres, const Vector& sky, ops::Random& random) {
  Vector light, share = {1, 1, 1};
  for ([[maybe_unused]] Index bounce : range(most_bounces)) {
    F32 nearest = far;
    Index met = -1;
    for (Index i : range(spheres.size())) {
      F32 distance = distance_to(spheres[i], ray);
      if_ (distance < nearest) nearest = distance, met = i;
    }
    if_ (met < 0) {
      light = light + share * sky;
      break_();
    }
    const Var<Sphere>& sphere = spheres[met];
    light = light + share * load(sphere.field(&Sphere::glow));
    share = share * load(sphere.field(&Sphere::colour));
    if_ (dot(share, share) == 0) break_();
    ray.origin = ray.origin + ray.direction * nearest;
    Vector outwards = unit(ray.origin - load(sphere.field(&Sphere::centre)));
    ray.direction = scatter(sphere.field(&Sphere::surface), ray.direction, outwards, random);
  }
  return light;
}

}  // namespace

void trace(Array<const Sphere> spheres, Var<View> view, Index first, Index end, Tensor<Triple> sums) {
  Index row = absolute_pos_y(), column = absolute_pos_x(), rows = sums.shape(0), columns = sums.shape(1);
  if_ (row >= rows || column >= columns) return_();
  Vector eye = load(view.field(&View::eye)), ahead = unit(load(view.field(&View::target)) - eye);
  Vector right = unit(cross(ahead, {0, 1, 0})), down = cross(ahead, right), sum = load(sums(row, column));
  F32 step = view.field(&View::height) / F32(rows);
  for (Index path : range(first, end)) {
    ops::Random random(U64(path), U64(row * columns + column));
    F32 x = F32(column) + random.uniform() - F32(columns) / 2, y = F32(row) + random.uniform() - F32(rows) / 2;
    Ray ray = {eye, unit(ahead + right * (x * step) + down * (y * step))};
    sum = sum + light_along(ray, spheres, load(view.field(&View::sky)), random);
  }
  store(sums(row, column), sum);
}

}  // namespace tracer
