#include "wait.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <time.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace gpumem {
namespace {

int termination = -1;

void NoteTermination(int) {
  const int before = errno;
  eventfd_write(termination, 1);
  errno = before;
}

double Now() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

// False once SIGTERM has come. From the first call on, that signal only ends this wait.
bool WaitUntil(double time) {
  if (termination < 0 && (termination = eventfd(0, EFD_CLOEXEC)) >= 0) signal(SIGTERM, NoteTermination);
  pollfd event = {termination, POLLIN, 0};
  do {
    if (poll(&event, 1, std::max(0.0, std::ceil(1000 * (time - Now())))) > 0) return false;
  } while (Now() < time);
  return true;
}

// The same record as `enter` of src/probe/call-tracker.ts keeps, so that a hang here is blamed on its card.
void Enter(Napi::Float64Array& page, double card) {
  enum { kCard, kSince, kSpent };
  const double now = Now();
  const size_t spent = kSpent + page[kCard];
  if (spent < page.ElementLength()) page[spent] += now - page[kSince];
  page[kCard] = card;
  page[kSince] = now;
}

double NumberAt(const Napi::Object& object, const char* key) { return object.Get(key).ToNumber(); }

}  // namespace

Napi::Value AwaitTermination(const Napi::CallbackInfo& call) {
  return Napi::Boolean::New(call.Env(), !WaitUntil(call[0].ToNumber()));
}

Napi::Value WatchPeaks(const Napi::CallbackInfo& call) {
  const auto list = call[0].As<Napi::Array>();
  auto slots = call[1].As<Napi::Float64Array>();
  auto page = call[2].As<Napi::Float64Array>();
  const auto plan = call[3].As<Napi::Object>();
  std::vector<Gauge> gauges(std::min<size_t>(list.Length(), slots.ElementLength() / 2));
  for (uint32_t i = 0; i < gauges.size(); i++) gauges[i] = *list.Get(i).As<Napi::Buffer<Gauge>>().Data();
  const double step = NumberAt(plan, "step"), until = NumberAt(plan, "until");
  const double budget = NumberAt(plan, "budgetSeconds");

  double spent = 0;
  bool is_sound = true;
  for (double time = NumberAt(plan, "from"); is_sound && WaitUntil(time) && time < until - step / 2;) {
    const double began = Now();
    for (size_t i = 0; i < gauges.size() && is_sound; i++) {
      Enter(page, slots[2 * i]);
      const double used = gauges[i].read(gauges[i].device);
      slots[2 * i + 1] = std::fmax(slots[2 * i + 1], used);
      is_sound = !std::isnan(used);
    }
    Enter(page, 0);
    spent += Now() - began;
    time += step;
    is_sound = is_sound && spent < budget && Now() < time;
  }
  return Napi::Number::New(call.Env(), spent);
}

}  // namespace gpumem
