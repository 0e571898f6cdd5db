local gp = require "covary"
local T = require "testing"

local path = T.file("out.csv")

local function written(...)
  gp.write(path, ...)
  return T.read(path)
end

local function run(script, before, after)
  T.file("script.lua", 'local gp = require "covary" ' .. script)
  return T.run(("%s %s script.lua %s"):format(before or "", T.quote(T.program), after or ""))
end

T.test("named columns come with the inputs first, and without what is no column", function()
  T.equal(written{sd = {1, 2}, mean = gp.array{0.1, 0 / 0}, x = {3, 4}, rmse = 1, scores = {a = 1}},
          "x,mean,sd\n3,0.1,1\n4,,2\n")
  T.equal(written({a = {1}, b = {2}, c = {3}}, {columns = {"c", "a"}}), "c,a\n3,1\n")
  T.equal(written{cov = {{1, 2}, {3, 4}}}, "cov_1,cov_2\n1,2\n3,4\n")
end)

T.test("arrays have no header", function()
  T.equal(written{{1, 2}, {3, 1e300}}, "1,2\n3,1e+300\n")
  T.equal(written(gp.array{-1 / 0, 0.5}), "-inf\n0.5\n")
end)

T.test("dates are written as dates, a column's all in one form", function()
  T.equal(written{a = gp.array{0, -1}:dates(), b = gp.array{0, 0.5}:dates()},
          "a,b\n1970-01-01,1970-01-01T00:00:00\n1969-12-31,1970-01-01T12:00:00\n")
end)

T.test("text that a spreadsheet would run stays text, and reads back", function()
  local texts = {"=1+1", "+a", "-b", "@c", "'=d", "it's", 'a"b', "e;=f", "g\nh", "#i"}
  T.equal(written{["=n"] = texts, y = gp.zeros(10)}, "y,'=n\n0,'=1+1\n0,'+a\n0,'-b\n0,'@c\n"
          .. "0,''=d\n0,it's\n0,\"a\"\"b\"\n0,\"e;=f\"\n0,\"g\nh\"\n0,\"#i\"\n")
  T.equal(table.concat(gp.read(path)["=n"], "|"), table.concat(texts, "|"))
end)

T.test("a number is no formula, even as text", function()
  T.equal(written{c = {"-1", "+1", "-2.5e-3", "-1+1", "-inf", "'-1", "a", "b", "c"}},
          "c\n-1\n+1\n-2.5e-3\n'-1+1\n'-inf\n''-1\na\nb\nc\n")
  T.equal(table.concat(gp.read(path).c, " "), "-1 +1 -2.5e-3 -1+1 -inf '-1 a b c")
  T.near(gp.read("old", {contents = "c\n1\n'-1\n1\n"}).c, {1, -1, 1})
end)

T.test("an ending that promises another format is refused, and .tsv has tabs", function()
  for _, name in ipairs{"p.nc", "p.XLSX", "p.csv.gz", "p.json", "p.asc", "p.png"} do
    T.fails(function() gp.write(T.file(name), {a = {1}}) end, name, "name the file .csv")
    T.equal(io.open(T.file(name)), nil)
  end
  gp.write(T.file("p.tsv"), {a = {1}, b = {"c d"}})
  T.equal(T.read(T.file("p.tsv")), "a\tb\n1\tc d\n")
end)

T.test("rows of gaps, and names that are numbers, read back", function()
  for _, source in ipairs{{a = {0 / 0, 1, 0 / 0}}, {{0 / 0, 0 / 0}, {1, 2}, {3, 5}},
                          {["2024"] = {1, 2, 3}, ["7"] = {4, 5, 9}},
                          {["a b"] = {"c d", "e", ""}}} do
    local text = written(source)
    T.equal(#gp.read(path), 3)
    T.equal(written(gp.read(path)), text)
  end
end)

T.test("what cannot be written leaves the old file", function()
  T.file("out.csv", "old")
  T.fails(function() gp.write(path, {a = {1, 2}, b = {1}}) end, "'b' has 1 row,")
  T.fails(function() gp.write(path, {a = {"x", 2}}) end, "row 2")
  T.fails(function() gp.write(path, {a = 1}) end, "no entry")
  T.fails(function() gp.write(path, {}) end, "no columns")
  T.fails(function() gp.write(path, 5) end, "gp.write")
  local _, errors, status = run('gp.write("out.csv", gp.rand(1e4))', "trap '' XFSZ; ulimit -f 8;")
  T.equal(status, 1)
  T.contains(errors, "cannot write out.csv", "too large")
  T.equal(T.read(path), "old")
  T.equal(T.run("ls -A | grep -c tmp"), "0\n")
end)

T.test("a full disk and a missing folder are errors", function()
  T.contains(select(2, run('gp.write("-", {1})', "", ">/dev/full")), "No space left")
  T.fails(function() gp.write(T.file("no/out.csv"), {1}) end, "no/out.csv", "No such file")
end)

T.test("standard output keeps its order", function()
  T.equal(run('io.write("a\\n") gp.write("-", {x = {1}}) print("b")'), "a\nx\n1\nb\n")
end)

T.test("a link stays a link, and a private file private", function()
  T.run("echo old > real.csv; chmod 600 real.csv; ln -s real.csv link.csv")
  gp.write(T.file("link.csv"), {7})
  T.equal(T.run("cat real.csv; stat -c %a real.csv; readlink link.csv"), "7\n600\nreal.csv\n")
end)

T.done()
