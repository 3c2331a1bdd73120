#pragma once

#include "serve/measure/measurements.h"
#include "serve/options.h"
#include "serve/recorder.h"
#include "serve/reloader.h"

namespace walnut::serve {

// The second model of a trial. It shares the live state with the main model, and reloads when that one would.
struct Candidate {
  // Loads the model, or throws. `recorder` and `measurements` must outlive this object.
  Candidate(const ServeOptions& main_options, const Model& main, Recorder& recorder, Measurements& measurements);

  const ServeOptions options;  // The server's options, with the candidate's file as the model.
  Reloader models;
};

}  // namespace walnut::serve
