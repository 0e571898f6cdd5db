-- Whatever writes gives an error on a full disk or a closed pipe, and keeps the earlier file.
local T = require "testing"

local lines = {"x,y"}
for i = 1, 20 do lines[i + 1] = ("%d,%.3f"):format(i, math.sin(i / 3) + 0.1 * math.sin(i * i)) end
T.file("d.csv", table.concat(lines, "\n"))
T.file("p.csv", "x,u,y\n0,0,1\n1,0,2\n0,1,3\n1,1,5\n2,1,4\n")
local covary = T.quote(T.program) .. " "
T.run(covary .. "fit d.csv -o m.json; " .. covary .. "evidence p.csv -x x,u -y y -o map.json")

local search, suggest = "search d.csv --count 1 --kernels se", "suggest d.csv --bounds x=0:9"
local function script(code)
  return "-e " .. T.quote('local gp = require "covary" local m = gp.load "m.json" ' .. code)
end

for _, words in ipairs{
  "fit d.csv", "fit d.csv -o -", "evidence d.csv --json", "predict m.json d.csv", search,
  search .. " --json", suggest, "predict map.json --grid 5", "plugin list", "fit --help",
  script 'm:save "-"', script "m:plot()", script 'gp.help "fit"',
} do
  T.test("a full standard output: " .. words, function()
    local _, errors, status = T.run(covary .. words .. " >/dev/full")
    T.contains(errors, "No space left")
    T.equal(status, 1)
  end)

  T.test("a closed pipe: " .. words, function()
    local _, _, status = T.run("rm -f pipe; mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; "
                               .. covary .. words .. " >&4")
    T.equal(status, 1)
  end)
end

for _, case in ipairs{
  {"fit d.csv -o %s", "json"}, {"evidence d.csv --plot %s", "svg"}, {search .. " -o %s", "json"},
  {"evidence d.csv --plot %s", "png"}, {search .. " --report %s", "html"},
  {"predict m.json d.csv -o %s", "csv"}, {"predict map.json --grid 5 -o %s", "asc"},
  {suggest .. " -o %s", "csv"}, {script 'm:plot{file = "%s"}', "pdf"},
} do
  local old = case[2] == "json" and T.read(T.file("m.json")) or "old"
  local words = case[1]:format("kept." .. case[2])

  T.test("no room for the file: " .. words, function()
    local path = T.file("kept." .. case[2], old)
    -- The limit would stop the message too, if that went to a file.
    local output = T.run(("ulimit -f 0; %s%s 2>&1; echo status $?"):format(covary, words))
    T.contains(output, "cannot write", "File too large", "status 1\n")
    T.equal(T.read(path), old)
    T.equal(T.run("ls -A | grep -c tmp"), "0\n")
  end)

  T.test("a full device as the file: " .. words, function()
    local _, errors, status = T.run(("ln -sf /dev/full full.%s; %s%s"):format(
      case[2], covary, case[1]:format("full." .. case[2])))
    T.contains(errors, "No space left")
    T.equal(status, 1)
  end)
end

T.done()
