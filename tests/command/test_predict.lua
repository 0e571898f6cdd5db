local T = require "testing"
local gp = require "covary"
local C = dofile(T.source .. "/tests/command/commands.lua")

T.file("d.csv", [[
Day,site,level,err
2024-01-01,=a,1.0,.1
2024-01-02,b,2.5,.2
2024-01-04,=a,1.4,.1
2024-01-05,b,3.1,.1
2024-01-09,=a,0.2,.3
2024-01-10,b,2.0,.1
]])
local REPORT = C.output("fit d.csv -x day -y level --errors err --noise-by site -o m.json")
local m = gp.load(T.file("m.json"))

local function predicted(words, input)
  local output, notes = C.output("predict " .. words, input)
  return gp.read(T.file("out.csv", output)), notes, output
end

T.test("fit -o saves the model that it reports", function()
  T.equal(tostring(m) .. "\n", REPORT)
end)

T.test("columns go by name, and rows with gaps keep their places", function()
  T.file("new.csv", "junk;ERR;site;day\n1;0,5;b;31.01.2024\n2;0,5;b;\nx;;=a;03.01.2024\n")
  local t, notes, text = predicted("m.json new.csv")
  T.contains(text, "Day,site,err,mean,sd,sd_obs\n2024-01-31,b,0.5,",
             "\n,b,0.5,,,\n2024-01-03,'=a,,")
  T.contains(notes, "1 of 3 rows have a gap")
  local want = m:predict{{gp.days "2024-01-31", 2}, {gp.days "2024-01-03", 1}}
  T.near({t.mean[1], t.mean[3], t.sd[1]}, {want.mean[1], want.mean[2], want.sd[1]})
  local noise = 0
  for _, set in ipairs(m:average().sets) do noise = noise + set.weight * set.params["noise[b]"] end
  T.near(t.sd_obs[1] ^ 2, t.sd[1] ^ 2 + noise + 0.25)
  assert(t.sd_obs[3] ~= t.sd_obs[3])
end)

T.test("columns that only the noise needs may be left out", function()
  local t, notes = predicted("m.json -", "printf 'day\\n2024-01-03\\n'")
  T.near(t.mean[1], m:predict{gp.days "2024-01-03"}.mean[1])
  T.contains(notes, "sd_obs is left empty")
  T.contains(select(2, predicted("m.json -", "printf 'day,site\\n2024-01-03,b\\n'")),
             "no column 'err'")
end)

T.test("inputs without names go by order", function()
  local plain = gp.model{x = {0, 1, 2}, y = {1, 3, 2}}:save(T.file("plain.json"))
  local t = predicted("plain.json -", "printf 'mean\\n0.5\\n'")
  T.equal(t.mean_input[1], 0.5)
  T.near(t.mean[1], plain:predict{0.5}.mean[1])
  C.refused(1, "predict plain.json d.csv", "exactly 1 column, not 4")
  T.file("bare.txt", "9 0 1\n9 1 3\n9 2 2\n")
  C.output("evidence bare.txt -x 2 -y 3 -o bare.json")
  T.near(predicted("bare.json -", "printf '1\\n2\\n'").mean[1],
         predicted("bare.json bare.txt").mean[2])
end)

T.test("files may be piped, and inputs are never overwritten", function()
  local evidence = "evidence d.csv -x day -y level -o "
  local piped = C.output("predict - d.csv", T.quote(T.program) .. " " .. evidence .. "-")
  C.output(evidence .. "e.json")
  T.equal(C.output("predict e.json d.csv -o p.csv"), "")
  T.equal(T.read(T.file("p.csv")), piped)
  C.refused(2, "predict m.json d.csv -o m.json", "is an input")
  C.refused(2, "predict m.json", "missing argument 'NEW'")
  C.refused(1, "predict d.csv m.json", "cannot load d.csv")
  C.refused(1, "predict m.json " .. T.file("t.csv", "t\n1\n"), "no column 'Day'")
end)

T.test("a failed plot or Ctrl-C does not lose the fit", function()
  C.output("evidence d.csv -x day -y level --plot drawn.svg")
  T.contains(T.read(T.file("drawn.svg")), "<svg")
  local _, _, status = T.run("PATH=/nonexistent " .. T.quote(T.program)
                             .. " fit d.csv -x day -y level -o kept.json --plot p.png")
  T.equal(status, 1)
  T.equal(#gp.load(T.file("kept.json")), 6)

  -- This kernel sends the signal itself, once the fit is well under way.
  T.file("stop.c", [[
#include <covary/plugin.h>
#include <signal.h>
static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  static _Atomic int calls;
  (void)setup;
  if (++calls == 2000) raise(SIGINT);
  for (size_t j = 0; j < batch->count; j++) batch->value[j] = exp(-sqrt(batch->r2[j]));
}
COV_PLUGIN({.name = "stop", .form = COV_PROFILE, .evaluate = evaluate});
]])
  C.output("plugin build stop.c")
  local model = " d.csv -x day -y level --plugin stop.so -k stop"
  C.refused(1, "fit --restarts 30 -o part.json" .. model, "saved the best point", "interrupted")
  gp.load_plugin(T.file("stop.so"))
  assert(gp.load(T.file("part.json")):evidence() > C.json("evidence" .. model).evidence)
end)

T.test("without a header, as many columns as the model's go by order", function()
  local t, notes = predicted("m.json -", "echo 2024-01-03,b")
  T.near(t.sd_obs, m:predict{Day = gp.array{19725}:dates(), site = {"b"}}.sd_obs)
  T.contains(notes, "in order, from 'Day'")
  T.file("wide.csv", "2024-01-03,b,7\n")
  C.refused(1, "predict m.json wide.csv", "no column 'Day'")
end)

T.done()
