-- Wrong arguments, closed models, and functions that misbehave.
local gp = require "covary"
local T = require "testing"
local B = dofile(T.source .. "/tests/model/textbook.lua")
local K = gp.kernels

local x, y = {0, 1, 2, 3, 4, 5}, {1, 3, 2, 0, 1, 2}
local function fresh() return gp.model{x = x, y = y, kernel = K.se, noise = 0.1} end

local oddities = {
  true, false, 0, -1, 1.5, 1e300, 0 / 0, math.huge, math.mininteger, "", "zz", "a\0b", {},
  function() end,
  {{}}, {true}, {"a"}, {"a", 1, 1, 1, 1, 1}, {0 / 0}, {{1, 2}, {3}}, {{{1}}}, {zz = 1}, {1, zz = 1},
  {zz = {"a"}}, io.stdout, coroutine.create(print), K.se, K.se{}, fresh(), gp.fixed(1),
  gp.normal(0, 1), gp.zeros(0), gp.zeros(6, 2), gp.zeros(6, 1), gp.table{a = {1}},
}

--- Each oddity is either taken, or refused in one line of Covary's own words.
local function try_oddities(name, call)
  T.test("odd values: " .. name, function()
    for i = 0, #oddities do
      local ok, why = pcall(call, oddities[i])
      if not ok and (why:find("^%S+:%d+:") or why:find("bad argument") or why:find("attempt to")
                     or why:find("\n")) then
        error(("oddity %d: %s"):format(i, why))
      end
    end
  end)
end

local function try_options(name, keys, usual, call)
  for key in keys:gmatch("%S+") do
    try_oddities(name .. " " .. key, function(value)
      local given = {}
      for other, kept in pairs(usual) do given[other] = kept end
      given[tonumber(key) or key] = value
      call(given)
    end)
  end
  try_oddities(name, call)
end

local function use(given) return tostring(gp.model(given)) end
local data = gp.table{x = x, y = y, site = {"a", "b", "a", "b", "a", "b"}}
local model_keys = "x y data kernel mean noise errors noise_cov solver"

try_options("gp.model", model_keys, {x = x, y = y}, use)
try_options("gp.model with data", model_keys, {data = data, x = "x", y = "y"}, use)
try_options("an empty gp.model", model_keys, {}, use)
try_options("mean", "terms trend f params", {f = math.sin}, function(mean)
  use{data = data, x = "x", y = "y", mean = mean}
end)
try_options("noise", "1 by value", {by = "site"}, function(noise)
  use{data = data, x = "x", y = "y", noise = noise}
end)
try_options("se", "variance length dims name ard", {}, function(given) K.se(given)(x) end)
try_options("gram", "matrix", {}, function(given) K.gram(given){1} end)
try_options("param", "1 value min max prior name fixed", {}, function(given)
  K.se{length = gp.param(given)}(x)
end)
try_options("changepoint", "at width dims name", {}, function(given)
  gp.changepoint(K.se, K.ou, given)(x)
end)
try_options("spectral_mixture", "1 count periods lengths variances dims ard", {},
            gp.spectral_mixture)
for method, keys in pairs{fit = "method restarts seed", cv = "folds refit seed method",
                          set = "noise se.length 1"} do
  try_options("m:" .. method, keys, {}, function(given) fresh()[method](fresh(), given) end)
end
for name, make in pairs{full = fresh, empty = function() return gp.model{} end} do
  try_options(name .. " m:add", "x y errors data", {x = 1, y = 1}, function(g) make():add(g) end)
  try_options(name .. " m:add with data", "y errors data", {data = {x = {1}, y = {1}}},
              function(given) make():add(given) end)
  try_options(name .. " m:predict", "cov sd component errors", {},
              function(given) make():predict(x, given) end)
  try_options(name .. " m:sample", "seed noise component errors", {noise = true},
              function(given) make():sample(x, 1, given) end)
  for _, method in ipairs{"predict", "sample", "remove"} do
    try_oddities(name .. " m:" .. method, function(value) make()[method](make(), value) end)
  end
end
try_options("gp.score", "mean sd sd_obs", {mean = y, sd = y}, function(p) gp.score(y, p) end)
for _, name in ipairs{"kernel", "fixed", "normal", "half_cauchy", "load_plugin", "score"} do
  try_oddities("gp." .. name, gp[name])
end
for name, call in pairs{
  sum = function(v) return K.se + v end, product = function(v) return v * K.se{} end,
  first_points = function(v) K.se{}(v) end, second_points = function(v) K.se{}(x, v) end,
  prior_points = function(v) K.se:sample(v) end, prior_count = function(v) K.se:sample(x, v) end,
  count = function(v) fresh():sample(x, v) end, warped = function(v) gp.warp(v, math.sin) end,
  scaling = function(v) gp.scale(K.se, v) end, side = function(v) gp.changepoint(K.se, v) end,
  result = function(v) gp.warp(K.se, function() return v end)(x) end,
} do
  try_oddities(name, function(value)
    -- Arrays and text have arithmetic of their own, which Lua tries first.
    if name ~= "product" or type(value) ~= "string" then call(value) end
  end)
end

local calls = {evidence = {}, gradient = {}, params = {}, set = {{}}, kernel = {}, fit = {},
               coefficients = {}, standard_errors = {}, data = {}, add = {{x = 1, y = 1}},
               remove = {1}, predict = {x}, sample = {x}, loo = {}, cv = {}, solver = {},
               clone = {}}

T.test("every method says that a model is closed, or that the colon is missing", function()
  local m
  do
    local scoped <close> = fresh()
    m = scoped
  end
  m:close()
  T.equal(tostring(m), "a closed model")
  for name, arguments in pairs(calls) do
    T.fails(function() m[name](m, table.unpack(arguments)) end, "closed")
    T.fails(function() m[name](table.unpack(arguments)) end, "with a colon")
  end
end)

--- Models that call a function, in each of the ways that they can.
local users = {
  function(f) return gp.model{x = x, y = y, kernel = gp.warp(K.se, f)} end,
  function(f) return gp.model{x = x, y = y, kernel = K.ou + 2 * gp.scale(K.se, f)} end,
  function(f) return gp.model{x = x, y = y, mean = f} end,
  function(f)
    return gp.model{x = x, y = y,
                    mean = {f = function(t, p) return p.a * f(t) end, params = {a = 1}}}
  end,
}

T.test("a function that fails, yields or re-enters gives an error and does no harm", function()
  for _, make in ipairs(users) do
    local mischief
    local m = make(function(t) if mischief then return mischief() end return t + 1 end)
    local before = m:predict{0.5}.mean[1]
    for message, f in pairs{
      ["my own words"] = function() error("my own words") end,
      ["the function failed"] = function() error{} end,
      ["yield"] = coroutine.yield, ["NaN"] = function() return 0 / 0 end,
      ["inside its own"] = function() m:close() end,
      ["its own functions"] = function() return m:predict{1}.mean[1] end,
    } do
      mischief = f
      T.fails(function() m:predict{0.5} end, message)
      T.fails(coroutine.wrap(function() m:add{x = 7, y = 1} end), message)
      mischief = nil
      T.equal(#m, 6)
      T.near(m:predict{0.5}.mean[1], before)
    end
  end
end)

T.test("functions outlive their coroutine, their kernel and their first model", function()
  for _, make in ipairs(users) do
    local function with_own_function()
      local one = {1}
      return make(function(t) collectgarbage() return t + one[1] end)
    end
    local copy, k = coroutine.wrap(with_own_function)():clone(), with_own_function():kernel()
    collectgarbage()
    local want = make(function(t) return t + 1 end)
    B.agree(copy, want, {0.5})
    T.near(k{1, 2}, want:kernel(){1, 2})
  end
end)

T.test("a model that its own function refers to is still collected", function()
  local living = setmetatable({}, {__mode = "k"})
  for _, make in ipairs(users) do
    local m
    m = make(function(t) return m and t or t end)
    living[m] = true
  end
  for _ = 1, 3 do collectgarbage() end
  T.equal(next(living), nil)
end)

T.test("a curve that fails during a fit leaves the model as it was", function()
  local left = math.huge
  local m = users[4](function(t)
    left = left - 1
    return left > 0 and t or error("the feed was interrupted")
  end)
  local before = m:params()
  left = 400
  T.fails(function() m:fit() end, "the feed was interrupted")
  left = math.huge
  B.same_values(m:params(), before, 0)
  B.agree(m, users[4](function(t) return t end), {0.5})
end)

for host, stock in pairs{covary = false, ["the stock lua"] = not T.sanitized or nil} do
  T.test("Ctrl-C in a fit keeps its best point, in " .. host, function()
    local output, errors = B.spawn([[
      local x, calls = gp.linspace(0, 9, 30), 0
      local function curve(t, p)
        calls = calls + 1
        if calls == 6000 then io.popen("kill -INT $PPID"):close() end
        return p.slope * t
      end
      local m = gp.model{x = x, y = x:sin() + 3 * x, kernel = "se{variance=1, length=1}",
                         noise = 1, mean = {f = curve, params = {slope = 0}}}
      local before = m:evidence()
      local _, why = pcall(m.fit, m, {restarts = 50})
      print(why:match("interrupted"), m:evidence() > before + 10)]], nil, stock)
    T.equal(errors .. output, "interrupted\ttrue\n")
  end)

  T.test("10,000 dropped models leave memory flat, in " .. host, function()
    local output, errors = B.spawn([[
      local x = gp.linspace(0, 9, 40)
      local function peak_after(count)
        for _ = 1, count do
          gp.model{x = x, y = x, kernel = gp.kernels.se + gp.kernels.rq, mean = math.sin}:evidence()
        end
        return io.open("/proc/self/status"):read("a"):match("VmHWM:%s*(%d+)")
      end
      local early = peak_after(2000)
      print(early, peak_after(8000))]], "ASAN_OPTIONS=quarantine_size_mb=1", stock)
    T.equal(errors, "")
    local early, late = output:match("(%d+)%s+(%d+)")
    T.near(late - early, 0, 1, 8000)
  end)
end

T.done()
