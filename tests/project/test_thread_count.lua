-- The number of threads leaves each feature's answers as they are, at a size where work is shared.
local T = require "testing"
local F = dofile(T.source .. "/tests/project/features.lua")

local approximate = {vecchia = {neighbours = 8}, inducing = {rank = 30}}

local function answers(feature)
  local m = F.model(F.join(feature), F.rows(400), {given = approximate[feature[1]]})
  local at = F.table_of(F.rows(300))
  return {evidence = m:evidence(), gradient = m:gradient(), prediction = m:predict(at),
          loo = m:loo()}
end

if arg[1] then
  for _, feature in ipairs(F.list) do
    for path, value in pairs(F.flatten(answers(feature), feature[1], {})) do
      io.write(("%s=%a\n"):format(path, value))
    end
  end
  return
end

local function answers_on(threads)
  local output, errors, status = T.run(("OMP_NUM_THREADS=%d %s %s answers"):format(
    threads, T.quote(T.program), T.quote(T.source .. "/tests/project/test_thread_count.lua")))
  if status ~= 0 then error(errors, 0) end
  local values = {}
  for path, text in output:gmatch("([^\n]*)=([^\n]*)") do
    values[path] = text:find "nan" and 0 / 0 or assert(tonumber(text)) -- as of a censored row
  end
  return values
end

T.test("one thread and three agree", function()
  local one = answers_on(1)
  T.equal(type(one["poisson.evidence"]), "number")
  F.same(answers_on(3), one, 1e-8)
end)

T.done()
