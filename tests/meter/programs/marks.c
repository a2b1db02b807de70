/* Marks a few phases, after a burst of as many as its argument says. */
#include <stdio.h>
#include <stdlib.h>
#include <trace_meter.h>
#include <unistd.h>

int main(int count, char **words) {
  trace_meter_mark("red", "before the start");
  printf("%d\n", trace_meter_start());
  for (long burst = count > 1 ? atol(words[1]) : 0; burst > 0; burst--) trace_meter_mark(NULL, "burst");
  trace_meter_mark("SteelBlue", "assemble");
  usleep(200000);
  trace_meter_mark("#ff8800", "solve");
  usleep(100000);
  trace_meter_stop();
  trace_meter_mark("red", "after the stop");
  return 0;
}
