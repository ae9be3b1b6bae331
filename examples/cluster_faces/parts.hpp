/// The parts of cluster_faces: the comparison of the algorithms, and the pictures.
#pragma once

#include <string>
#include <vector>

#include <faceml/face/grouping.hpp>
#include <faceml/kmeans.hpp>

#include "support/report.hpp"

namespace example {

/// An algorithm's scores against the true people: each the median over the seeds.
struct Scores {
  std::string algorithm;
  double clusters = 0;
  double purity = 0;
  double rand = 0;
  double adjusted_rand = 0;
};

Scores score(const std::string& algorithm, const faceml::Labels& people,
             const std::vector<faceml::Labels>& runs);

/// Runs each algorithm on `x`. Of `people`, they are told only how many there are.
std::vector<Scores> compare_algorithms(const faceml::Matrix<float>& x, const faceml::Labels& people,
                                       faceml::Seed first_seed, int seeds);

/// A small picture of each face, and what to write under it.
struct Thumbnails {
  std::vector<faceml::ColorImage> images;
  std::vector<std::string> captions;
};

void draw_groups(Report& report, const Thumbnails& faces, const faceml::Labels& groups,
                 const std::vector<bool>& is_odd);
void draw_map(Report& report, const Thumbnails& faces, const faceml::Labels& groups,
              const faceml::Matrix<float>& map);
void draw_elbow(Report& report, const faceml::KMeansSweep& sweep);
void draw_dendrogram(Report& report, const faceml::Dendrogram<float>& tree,
                     const faceml::Labels& groups, double threshold);

}  // namespace example
