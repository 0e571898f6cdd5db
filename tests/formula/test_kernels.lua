-- Kernels from formulas: values and derivatives against Lua's own arithmetic.
require "covary"
local T = require "testing"
local formula = require "covary.formula"
local options = require "covary.options"
local probe = assert(package.loadlib(T.build .. "/tests/formula_probe.so", "luaopen_probe"))()

local function declare(text, params)
  return formula.declare{name = "trial", formula = text, params = params}
end

local function ordered(params)
  local p = {}
  for k, name in ipairs(options.keys(params)) do p[k] = params[name] end
  return p
end

local exp = math.exp
local functions = setmetatable({
  sinh = function(x) return (exp(x) - exp(-x)) / 2 end,
  cosh = function(x) return (exp(x) + exp(-x)) / 2 end,
  tanh = function(x) return 1 - 2 / (exp(2 * x) + 1) end,
  sinc = function(x) return math.sin(x) / x end,
  cbrt = function(x) return x ^ (1 / 3) end,
  expm1 = function(x) return exp(x) - 1 end,
  log1p = function(x) return math.log(1 + x) end,
  log2 = function(x) return math.log(x, 2) end,
  log10 = function(x) return math.log(x, 10) end,
  step = function(x) return x >= 0 and 1 or 0 end,
  erf = function(x)
    local sum, term = 0, x
    for n = 0, 40 do sum, term = sum + term / (2 * n + 1), -term * x * x / (n + 1) end
    return 2 / math.sqrt(math.pi) * sum
  end,
}, {__index = math})
function functions.erfc(x) return 1 - functions.erf(x) end

--- The text run by Lua, with one parameter moved.
local function by_lua(text, params, a, b, moved, by)
  local scope = setmetatable({a = a, b = b, r = 0, dot = 0}, {__index = functions})
  for i = 1, #a do scope.r, scope.dot = scope.r + (a[i] - b[i]) ^ 2, scope.dot + a[i] * b[i] end
  scope.r = math.sqrt(scope.r)
  for name, value in pairs(params) do scope[name] = value + (name == moved and by or 0) end
  return load("return " .. text, "", "t", scope)()
end

--- Compares a kernel with `reference`, which is its own text unless given.
local function compare(text, params, a, b, reference)
  local made, h = declare(text, params), 1e-4
  local function at(name, by) return by_lua(reference or text, params, a, b, name, by) end
  local want = {at()}
  for k, name in ipairs(options.keys(params)) do
    want[k + 1] = (8 * (at(name, h) - at(name, -h)) - at(name, 2 * h) + at(name, -2 * h)) / (12 * h)
  end
  local got = {probe.pair(made, ordered(params), a, b, true)}
  local ok, why = pcall(function()
    T.near(got[1], want[1], 1e-12, 1)
    T.near(got, want, 1e-7, 1)
    T.equal(probe.pair(made, ordered(params), a, b), got[1])
  end)
  assert(ok, ("%s: %s"):format(text, why))
end

local MATERN = "(1 + sqrt(5)*r/l + 5*r^2/(3*l^2)) * exp(-sqrt(5)*r/l)"

T.test("usual kernels, apart and at r = 0, in 1, 2 and 5 dimensions", function()
  math.randomseed(1)
  for text, params in pairs{
    [MATERN] = {l = 0.8},
    ["exp(-r/length) * cos(2*pi*r/period)"] = {length = 1.2, period = 0.7},
    ["exp(-(r/l)^p)"] = {l = 1.5, p = 0.4},
    ["exp(-r^p / l^p)"] = {l = 1.5, p = 1},
    ["exp(-sqrt(r^2/l^2))"] = {l = 2},
    ["(1 + r^2/(2*alpha*l^2))^-alpha"] = {alpha = 1.7, l = 0.6},
    ["max(0, 1 - r/l)^p"] = {l = 0.9, p = 2.5},
    ["(c + dot)^3"] = {c = 0.5},
    ["abs(a[1])^h + abs(b[1])^h - abs(a[1] - b[1])^h"] = {h = 0.6},
    ["min(a[1], b[1]) - a[1]*b[1]/span"] = {span = 3},
    ["c"] = {c = 2}, ["r"] = {}, ["3"] = {},
  } do
    for _, inputs in ipairs{1, 2, 5} do
      local a, b = {}, {}
      for i = 1, inputs do a[i], b[i] = math.random(), math.random() end
      compare(text, params, a, b)
      compare(text, params, a, a)
    end
  end
end)

T.test("every function has its derivative", function()
  for name in ([[abs step floor ceil sqrt cbrt exp expm1 log log1p log2 log10 sin cos tan sinc asin
                 acos atan sinh cosh tanh erf erfc]]):gmatch("%S+") do
    compare(name .. "(p * r + 0.1)", {p = 1.3}, {0.1}, {0.5})
    compare(name .. "(p) * r", {p = 0.3}, {0.1}, {0.5})
  end
  for _, form in ipairs{"X % Y", "X ^ Y", "X / Y", "min(X, Y)", "max(X, Y)", "atan(X, Y)"} do
    compare(form:gsub("%u", {X = "(p * r)", Y = "(q * dot)"}), {p = 1.3, q = 3}, {0.1}, {0.5})
  end
  compare("(a[1] - c)^1 * (b[1] - c)^2", {c = 0.25}, {0.25}, {1})
end)

T.test("random formulas", function()
  math.randomseed(2)
  local leaves = {"r", "dot", "a[1]", "b[2]", "p", "q", "2", "0.5", "1", "0"}
  local forms = {"(X + X)", "(X - X)", "(X * X)", "(X * X)", "(X / (2 + X^2))", "(- X)", "sin(X)",
                 "exp(-X^2)", "sqrt(1 + X^2)", "(X / q)", "(1 + X^2)^-p", "(2 + cos(X))^-1.5"}
  local function random(depth)
    if depth == 0 then return leaves[math.random(#leaves)] end
    return (forms[math.random(#forms)]:gsub("X", function() return random(depth - 1) end))
  end
  for _ = 1, 300 do
    compare(random(math.random(4)) .. " + p * q", {p = 0.5 + math.random(), q = 1 + math.random()},
            {math.random(), math.random()}, {math.random(), -math.random()})
  end
end)

T.test("a limit at r = 0 is taken, with its derivatives", function()
  for text, limit in pairs{
    ["l + (r/l)^2 * log(r/l)"] = "l",
    ["l + 2 * log(r/l)^2 * r"] = "l",
    ["sin(r/l) / (r/l)"] = "1",
    ["sin(r/l) / r"] = "1 / l",
    ["sin(r) * (l / r)"] = "l",
    ["sin(l * r) * r^-1"] = "l",
    ["(1 - exp(-l * r)) / r"] = "l",
    ["(1 - cos(r/l)) / r^2"] = "1 / (2 * l^2)",
    ["3 * (sin(r/l) - r/l * cos(r/l)) / (r/l)^3"] = "1",
    ["dot * (log(1 + l * r) / r)"] = "4 * l",
    ["1 - exp(-l / r)"] = "1",
    ["sinc((a[1] - b[1]) / l)"] = "1",
  } do
    compare(text, {l = 0.7}, {0.2}, {1.1})
    compare(text, {l = 0.7}, {2}, {2}, limit)
  end
end)

T.test("where no limit is found, the definition is refused", function()
  for _, text in ipairs{"1 / r", "log(r)", "sin(r) / r^2", "sqrt(r) / r", "abs(r) / r",
                        "r * (2 * (1 / r))", "sin(a[1] - b[1]) / (a[1] - b[1])"} do
    T.fails(function() declare(text) end, "no finite value", "r = 0")
  end
end)

T.test("far apart, zero wins and small factors are kept", function()
  compare("step(l - r) * sqrt(l - r)", {l = 1}, {0}, {5}, "0")
  compare("exp(-r/l) * cosh(r / 2)", {l = 1}, {0}, {5000}, "0")
  compare("exp(-r) * cosh(0.999 * r)", {}, {0}, {400})
  compare("floor(r / 49)", {}, {0}, {49})
  T.equal(probe.pair(declare("exp(-r)"), {}, {0}, {400}), 0)
end)

T.test("the declaration follows from the formula", function()
  local GRADIENT, STATIONARY, ISOTROPIC = 1, 2, 16
  local matern = probe.declaration(declare(MATERN, {l = 1}))
  T.equal(matern.flags, GRADIENT + STATIONARY + ISOTROPIC)
  assert(matern.work_rows <= 10)
  T.equal(probe.declaration(declare("dot * exp(-r)")).flags, GRADIENT)
  T.equal(probe.declaration(declare("a[3] * b[3] + a[1] * b[1]")).min_inputs, 3)
  local params = probe.declaration(declare("z + y + x + w", {
    z = 1, y = -1, x = {1, min = 0, max = 2}, w = {value = 0, min = 0}}))
  for k, want in ipairs{{"w", 0, math.huge, 1}, {"x", 0, 2, 2}, {"y", -math.huge, math.huge, 0},
                        {"z", 0, math.huge, 0}} do
    for i, key in ipairs{"name", "min", "max", "flags"} do T.equal(params[k][key], want[i]) end
  end
end)

T.test("roles are inferred from the structure, then from the names", function()
  local roles = {[0] = "shape", "length", "period", "position", "dot", "rate", "squared_length",
                 "squared_rate"}
  for text, want in pairs{
    [MATERN] = {l = "length"},
    ["exp(-r/u) * cos(2*pi*r/v)"] = {u = "length", v = "period"},
    ["exp(-2 * sin(pi*r/t)^2 / length^2)"] = {t = "period", length = "shape"},
    ["(1 + r^2/(2*u*v^2))^-u"] = {u = "shape", v = "length"},
    ["exp(-(r/u)^v)"] = {u = "length", v = "shape"},
    ["exp(-r^v / length^v)"] = {length = "length", v = "shape"},
    ["exp(-r / (range * v))"] = {range = "length", v = "shape"},
    ["exp(-u * r^2) * cos(v * r)"] = {u = "squared_rate", v = "shape"},
    ["exp(-u * r) / (1 + r^2 / v)"] = {u = "rate", v = "squared_length"},
    ["u^2 / (u^2 + r^2)"] = {u = "length"},
    ["max(0, 1 - r/u)^2"] = {u = "length"},
    ["(u + dot)^2"] = {u = "dot"},
    ["tanh((a[1] - u)/v) * tanh((b[1] - u)/v)"] = {u = "position", v = "length"},
  } do
    local params = {}
    for name in pairs(want) do params[name] = 1 end
    for _, param in ipairs(probe.declaration(declare(text, params))) do
      T.equal(text .. " " .. roles[param.role], text .. " " .. want[param.name])
    end
  end
  local told = probe.declaration(declare("exp(-r/u)", {u = {1, role = "shape"}}))
  T.equal(roles[told[1].role], "shape")
end)

T.test("a name can be defined again, and the old type lives on", function()
  local old = declare("exp(-r)")
  T.near(probe.pair(declare("exp(-2*r)"), {}, {0}, {1}), exp(-2))
  collectgarbage()
  T.near(probe.pair(old, {}, {0}, {1}), exp(-1))
end)

T.test("bad definitions are explained", function()
  local function refused(given, ...) T.fails(function() formula.declare(given) end, ...) end
  local function bad(text, params, ...)
    refused({name = "k", formula = text, params = params}, ...)
  end
  refused({name = "se", formula = "1"}, "'se' is claimed by both")
  refused({name = "warp", formula = "1"}, "kernel text")
  refused({name = "my kernel", formula = "1"}, "cannot name a kernel")
  refused({name = "k"}, "formula must be text")
  refused({name = "k", formula = "1", parms = {}}, "did you mean 'params'?")
  bad("variance * exp(-r)", {variance = 1}, "every kernel has it already")
  bad("variance * exp(-r)", {}, "every kernel has it already")
  bad("exp(-r/lenght)", {length = 1}, "did you mean 'length'?")
  bad("exp(-r/length)", nil, "unknown name 'length'", "params")
  bad("exp(-r)", {length = 1}, "does not use its parameter 'length'")
  bad("r == 0 and 1 or 0", {}, "step")
  bad("a[0]", {}, "not a coordinate")
  bad("a[i]", {}, "as in a[1]")
  bad("r", {r = 1}, "cannot be a parameter")
  bad("r", {"l"}, "maps names to starting values")
  bad("l", {l = "1"}, "must be a number or a table")
  bad("l", {l = {min = 0}}, "needs one starting value")
  bad("l", {l = {3, max = 2}}, "outside its domain")
  bad("l", {l = math.huge}, "outside its domain")
  bad("l", {l = {0, min = 0, max = 0}}, "min below its max")
  bad("l", {l = {-1, role = "length"}}, "must be positive")
  bad("l", {l = {1, role = "lenght"}}, "did you mean 'length'?")
end)

T.done()
