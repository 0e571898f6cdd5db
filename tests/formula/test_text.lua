-- What a formula's text means, and what is refused.
require "covary"
local T = require "testing"
local formula = require "covary.formula"
local probe = assert(package.loadlib(T.build .. "/tests/formula_probe.so", "luaopen_probe"))()

local row = {x = 0.7, y = -2.5, Dist = 9, ["dist.m"] = 4, ["CO(GT)"] = 3, log = 5, ["höhe"] = 6,
             ["end"] = 8}
local names = require("covary.options").keys(row)

local function value(text)
  local made, used = formula.columns(text, names)
  local values = {}
  for i, name in ipairs(used) do values[i] = row[name] end
  return probe.row(made, values)
end

local function refused(text, ...) T.fails(function() formula.columns(text, names) end, ...) end

T.test("arithmetic means what it does in Lua", function()
  local scope = setmetatable({x = row.x, y = row.y, math = math}, {__index = math})
  for _, text in ipairs{"-x^2", "2^-x", "2^3^x", "x - y - 1", "x / y / 3", "y % 2", "x % -2",
                        "y // 2", "1e-3 * x + .5 + 0x10 + 2.5E+1", "math.exp(x) * math.pi",
                        "log(x, 2)", "atan(y, x) + atan(x)", "min(x, y, -7) + max(x, y)",
                        "rad(x) + deg(y)", "x * x - x * x + x", " ( x )\n"} do
    T.near(value(text), load("return " .. text, "", "t", scope)(), 1e-15)
  end
end)

T.test("constants are never integers, and two minus signs are no comment", function()
  T.equal(value("4294967296 * 4294967296"), 2.0 ^ 64)
  T.equal(value("9223372036854775807 + 1"), 2.0 ^ 63)
  T.equal(value("1 // 0"), math.huge)
  T.equal(value("x--2"), 2.7)
end)

T.test("columns are found in any case, and by any name", function()
  local made, used = formula.columns("sqrt(DIST) * X + dist", names)
  T.equal(table.concat(used, " "), "Dist x")
  T.equal(tostring(made), "sqrt(DIST) * X + dist")
  T.equal(value("sqrt(dist.m)"), 2)
  T.equal(value("CO(GT)"), 3)
  T.equal(value([['CO(GT)' * "co(gt)" + `CO(GT)`]]), 12)
  T.near(value("log(log) + höhe + end"), math.log(5) + 14)
  T.equal(select(2, formula.columns("2 * t", {"T", "t"}))[1], "t")
  T.fails(function() formula.columns("2 * ab", {"Ab", "aB"}) end, "could be 'Ab' or 'aB'")
end)

T.test("an unknown name is answered with the nearest", function()
  refused("sqrt(dsit)", "formula 'sqrt(dsit)': unknown column 'dsit'; did you mean 'Dist'?")
  refused("sqr(x)", "unknown function 'sqr'; did you mean 'sqrt'?")
  refused("ln(x)", "did you mean 'log'?")
  refused("2 * CO(GT)", "'CO(GT)'", "quotes")
  refused("exp + 1", "write exp(...)")
end)

T.test("conditions are refused, with what to use instead", function()
  for _, text in ipairs{"x == 0 and 1 or 0", "x < 1", "x ~= 1", "not x", "x or 1", "x and (y)"} do
    refused(text, "no conditions", "min, max, abs, sign or step")
  end
end)

T.test("nothing but an expression runs", function()
  for _, text in ipairs{"(function() while true do end end)()", "('x'):rep(9)", "{}", "#x", "x; x",
                        "x & 1", "x .. y", "..."} do
    refused(text, "cannot be used")
  end
  refused("os.exit(1)", "unknown function")
  refused("_ENV", "unknown column")
  refused("x) + (y", "no '(' before it")
  refused("\27Lua", "cannot be used")
end)

T.test("mistakes are named", function()
  refused(" ", "it is empty")
  refused("2x", "write * between factors")
  refused("x(1 + y)", "write * between factors")
  refused("(x)(y)", "write * between factors")
  refused("x ** 2", "write powers with ^")
  refused("x y", "unexpected 'y' after 'x'")
  refused("x, y", "unexpected ','")
  refused("x +", "ends too soon")
  refused("sqrt(x", "not closed")
  refused("'x", "not closed")
  refused("sqrt(x, y)", "sqrt takes 1 argument, not 2")
  refused("1e999", "too large")
  refused("x\255", "not UTF-8")
end)

T.test("size and depth have limits", function()
  T.equal(value(("("):rep(50) .. "x" .. (")"):rep(50)), 0.7)
  refused(("("):rep(51) .. "x" .. (")"):rep(51), "more than 50 deep")
  refused(("-"):rep(900) .. "x", "nests too deep")
  refused(("x^"):rep(900) .. "x", "nests too deep")
  T.near(value(("x+"):rep(999) .. "x"), 700)
  refused(("x+"):rep(1000) .. "x", "more than 1000 steps")
  refused(("x+"):rep(5000) .. "x", "longer than 10000 bytes")
end)

T.done()
