-- How often does a fit with no hints reach the best evidence that is known? The defaults are chosen
-- on the problems in tuning/, and judged on those in held-out/.
-- usage: covary bench/study/run.lua [tuning | held-out | WORD] [SEED]
--        covary bench/study/run.lua mark [WORD] [SECONDS], which raises marks.csv where it can
local gp = require "covary"

local HERE, TARGET, MOST_STARTS = "bench/study/", 97, 1000
local LISTS = {"tuning/real", "tuning/made", "tuning/made_too", "held-out/real", "held-out/made"}

local function exists(path)
  local file <close> = io.open(path)
  return file ~= nil
end

local function choose(word)
  local chosen = {}
  for _, list in ipairs(LISTS) do
    for _, problem in ipairs(dofile(HERE .. list .. ".lua")) do
      if list:match("^[^/]*") == word or problem.name:find(word, 1, true) then
        chosen[#chosen + 1] = (not problem.path or exists(problem.path)) and problem or nil
      end
    end
  end
  return chosen
end

local function read_marks()
  local marks, file = {}, gp.read(HERE .. "marks.csv")
  for i = 1, #file do marks[file.problem[i]] = {file.evidence[i], file.starts[i]} end
  return marks
end

local function write_marks(marks)
  local columns = {problem = {}, evidence = {}, starts = {}}
  for name in pairs(marks) do table.insert(columns.problem, name) end
  table.sort(columns.problem)
  for i, name in ipairs(columns.problem) do
    columns.evidence[i], columns.starts[i] = table.unpack(marks[name])
  end
  gp.write(HERE .. "marks.csv", columns, {columns = {"problem", "evidence", "starts"}})
end

--- A mark is the best of all the exhaustive runs, and of m:fit, by default and with new seeds.
local function mark(word, seconds)
  local maximise = dofile(HERE .. "exhaustive.lua")
  for _, problem in ipairs(choose(word)) do
    local spec, old = problem.make(), read_marks()[problem.name] or {-math.huge, 0}
    local seed = 1000 + math.tointeger(old[2])
    math.randomseed(seed)
    local evidence, starts = maximise(spec, seconds, MOST_STARTS)
    evidence = math.max(evidence, old[1], gp.model(spec):fit{seed = seed}.evidence,
                        gp.model(spec):fit().evidence)
    local marks = read_marks()
    marks[problem.name] = {tonumber(("%.3f"):format(evidence)), old[2] + starts}
    write_marks(marks)
    print(("%s: %d more starts"):format(problem.name, starts))
  end
end

local function judge(word, seed)
  local marks, problems, reached, total = read_marks(), choose(word), 0, 0
  print("   rows    short  seconds  problem")
  for _, problem in ipairs(problems) do
    local m <close> = gp.model(problem.make())
    local started = os.clock()
    local short = marks[problem.name][1] - m:fit{seed = seed}.evidence
    local seconds, is_near = os.clock() - started, short <= math.max(1, #m / 1000)
    reached, total = reached + (is_near and 1 or 0), total + seconds
    print(("%7d %8.2f %8.3f  %s%s"):format(#m, short, seconds, is_near and "" or "MISSED ",
                                          problem.name))
  end
  local share = 100 * reached / #problems
  print(("%d of %d fits reach the mark: %.1f%% (target: %d%%), in %.1f s of processor time"):format(
    reached, #problems, share, TARGET, total))
  os.exit(share >= TARGET)
end

if not exists("build/study/wool.csv") then
  assert(os.execute("Rscript bench/study/export.R build/study"), "the study needs r-recommended")
end
if arg[1] == "mark" then
  mark(arg[2] or "", tonumber(arg[3]) or 30)
else
  judge(arg[1] or "held-out", math.tointeger(arg[2]) or 0)
end
