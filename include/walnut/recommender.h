// The whole recommender in one include:
//
//   const walnut::Model model = walnut::Train(walnut::ReadLog("events.csv"));
//   const walnut::Ranking best = model.Recommend("some user");
#pragma once

#include "walnut/error.h"
#include "walnut/evaluate.h"
#include "walnut/log.h"
#include "walnut/model.h"
#include "walnut/report.h"
#include "walnut/retrain.h"
#include "walnut/runtime.h"
#include "walnut/sample.h"
#include "walnut/session.h"
#include "walnut/split.h"
#include "walnut/train.h"
