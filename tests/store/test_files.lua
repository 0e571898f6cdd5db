local T = require "testing"
local gp = require "covary"
local whole = dofile(T.source .. "/tests/store/whole.lua")
local K, path = gp.kernels, T.file("m.json")

local function exact(numbers)
  local words = {}
  for i = 1, #numbers do words[i] = ("%a"):format(numbers[i]) end
  return table.concat(words, " ")
end

local function again(m, functions)
  m:save(path, {omit_functions = functions ~= nil})
  return gp.load(path, functions)
end

local function small(kernel, mean)
  return gp.model{x = {0, 1, 2.5, 4}, y = {1, 0, 2, 3}, kernel = kernel, mean = mean}
end

local original = whole.model()

T.test("a loaded model reports, predicts and saves as the original does", function()
  local loaded = again(original, whole.functions)
  collectgarbage()
  T.equal(tostring(loaded), tostring(original))
  T.equal(tostring(loaded:kernel()), tostring(original:kernel()))
  local got, want = loaded:predict(whole.new_rows), original:predict(whole.new_rows)
  for _, name in ipairs{"mean", "sd", "sd_obs"} do T.equal(exact(got[name]), exact(want[name])) end
  T.equal(exact(loaded:loo().row), exact(original:loo().row))
  loaded:save(T.file("second.json"), {omit_functions = true})
  T.equal(T.read(T.file("second.json")), T.read(path))
  loaded:add{data = whole.new_rows}
  T.equal(loaded:loo().row[#loaded], 23)
end)

T.test("the version 1 file still opens", function()
  gp.define{name = "wave", formula = "exp(-r)"}
  local m = gp.load(T.source .. "/tests/store/version1.json", whole.functions)
  T.near(m:evidence(), -9.07118579459, 1e-9)
  T.near(m:predict(whole.new_rows).mean, {5.2637228891, 4.9970978817, 3.8401761077}, 1e-7)
  T.contains(tostring(m), "level on day, depth, kind: 17 rows (1 skipped", "REML with priors",
             "noise[søuth]", "sqrt(dist)", "a known covariance", "prior lognormal(1, 0.5)")
  assert(m:params()["caf\xe9.variance"])
  T.near(gp.kernels.wave({0}, {1})[1][1], math.exp(-1))
end)

T.test("a fit after loading goes as it would have before", function()
  local m = gp.model{data = gp.read(T.source .. "/examples/data/mcycle.csv"), kernel = "se + ou"}
  m:set{["ou.length"] = 3}
  local loaded = again(m)
  -- New rows move the starting values, except the one that was chosen.
  for _, each in ipairs{m, loaded} do each:add{x = {90, 200}, y = {0, 300}} end
  T.equal(loaded:fit{restarts = 0}.evaluations, m:fit{restarts = 0}.evaluations)
  T.equal(tostring(again(m)), tostring(m))
  T.equal(loaded:evidence(), m:evidence())
end)

T.test("the solver that was chosen is chosen again", function()
  local side = gp.linspace(0, 1, 20)
  for kernel, x in pairs{linear = gp.linspace(0, 1, 20000), se = gp.grid(side, side)} do
    local m = gp.model{x = x, y = gp.randn(#x, {seed = 1}), kernel = kernel}
    m:fit{restarts = 0}
    local loaded = again(m)
    assert(m:solver() ~= "dense")
    T.equal(tostring(loaded), tostring(m))
    T.equal(exact(loaded:predict(x:slice(1, 3)).sd), exact(m:predict(x:slice(1, 3)).sd))
  end
end)

T.test("numbers are exact", function()
  local odd = {-0.0, 5e-324, 2.2250738585072009e-308, 0.1, 1 / 3, 2 ^ 53 + 2, 2 ^ 63, -1e150, 1e22}
  local x = {-0.0, 1.7976931348623157e308, 5e-324, -1e300, 1, 2, 3, 4, 1e17}
  local m = again(gp.model{x = x, y = odd, kernel = "white{variance = 1}", noise = 5e-324})
  T.equal(exact(m:data().y), exact(odd))
  T.equal(exact(m:data().x), exact(x))
  T.equal(m:params().noise, 5e-324)
end)

T.test("every bundled kernel, no rows, and the deepest kernel", function()
  for _, name in ipairs(require("covary.options").keys(K)) do
    local x = ({bridge = {0.2, 0.5}, random_plane = {{1, 2}, {2, 0}}})[name]
    local m = gp.model{x = x or {1, 2}, y = {1, 3},
                       kernel = K[name]{matrix = name == "gram" and {{1, 0}, {0, 2}} or nil}}
    T.equal(again(m):evidence(), m:evidence())
  end
  T.equal(#again(gp.model{kernel = "se"}):add{x = {1}, y = {2}}, 1)
  local k = K.constant{variance = 1}
  for i = 1, 1000 do k = i % 2 == 0 and k + K.white{variance = 0.5} or k * K.constant end
  T.equal(again(small(k)):evidence(), small(k):evidence())
end)

T.test("a function is refused, or else needed again and checked", function()
  local m = small(gp.warp(K.se, math.sqrt) + gp.warp(K.ou, math.exp), math.sin)
  T.file("m.json", "old")
  T.fails(function() m:save(path) end, "warp is a function", "omit_functions")
  T.fails(function() small(K.se, math.sin):save(path) end, "mean is a function")
  T.equal(T.read(path), "old")
  local both = {math.sqrt, math.exp}
  T.equal(again(m, {mean = math.sin, warp = both}):evidence(), m:evidence())
  local function refused(given, ...) T.fails(function() gp.load(path, given) end, ...) end
  refused({warp = both}, "function for mean", "{mean = f}")
  refused({mean = math.sin, warp = {math.sqrt}}, "warp 2", "{f, g, ...}")
  refused({mean = math.cos, warp = both}, "given for mean is not the one")
  refused({mean = math.sin, warp = math.sqrt}, "given for warp 2 is not the one")
  refused({mean = function() error("oops", 0) end, warp = both}, "oops")
  refused({mean = math.sin, warp = both, scale = math.sin}, "the model takes 0")
end)

T.test("a plugin must be loaded, and unchanged", function()
  local covary = T.quote(T.program)
  local function run(command)
    local output, errors = T.run(command)
    return output .. errors
  end
  T.file("d.csv", "x,y\n0,1\n1,0\n3,2\n")
  T.contains(run(("%s plugin new tail && %s plugin build tail.c && %s evidence d.csv -k tail "
    .. "--plugin tail.so -o t.json"):format(covary, covary, covary)), "tail.length")
  local predict = covary .. " predict t.json d.csv"
  T.contains(run(predict), "needs the kernel 'tail'", "tail.so")
  T.contains(run(predict .. " --plugin tail.so"), "x,mean,sd,sd_obs")
  T.file("tail.c", (T.read(T.file("tail.c")):gsub("pow%(1 %+ r", "pow(1 + 1.0001 * r")))
  T.contains(run(covary .. " plugin build tail.c && " .. predict .. " --plugin tail.so"),
             "the kernel 'tail' has changed")
end)

T.test("a file that is cut, damaged, newer or something else says so", function()
  small(K.se):save(path)
  local text = T.read(path)
  local bare = text:gsub(',\n  "checksum": "%x+"', "")
  local function refused(contents, ...)
    T.fails(function() gp.load(T.file("bad.json", contents)) end, "cannot load", "bad.json", ...)
  end
  refused("", "empty")
  refused(text:sub(1, text:find('"kernel"') - 1), "cut short")
  refused("x,y\n1,2\n", "not a model file")
  refused("[1]", "not a model file")
  refused(("["):rep(100000), "not a model file")
  refused(text:gsub("2%.5", "2.6"), "changed since it was saved")
  refused(text:gsub('"version": 1', '"version": 2'), "version 2", "newer")
  refused(bare:gsub('"mean": {', '"telescope": "poisson", %0'), "unknown key 'telescope'")
  refused(bare:gsub('"trend"', '"link": 1, %0'), "the mean has the unknown key 'link'")
  refused(bare:gsub('"simple"', '"spline"'), "unknown 'spline'")
  refused(bare:gsub('"rows": 4', '"rows": 4000000000000'), "a list of 4000000000000 numbers")
  T.fails(function() gp.load(T.file("")) end, "Is a directory")
  T.fails(function() gp.load(T.file("none.json")) end, "No such file")
  T.fails(function() small(K.se):save(T.file("none/m.json")) end, "cannot write")
  -- Layout and notes are free, and an edit without the checksum is taken.
  T.equal(#gp.load(T.file("ok.json", (text:gsub("\n *", ""):gsub('"written_by"', '"by"')))), 4)
  T.equal(gp.load(T.file("ok.json", (bare:gsub("2%.5", "2.6")))):data().x[3], 2.6)
end)

T.test("mutated files give the same model or an error, and never crash", function()
  local text = T.read(T.source .. "/tests/store/version1.json")
  local evidence = gp.load(T.file("f.json", text), whole.functions):evidence()
  math.randomseed(1)
  for _ = 1, 300 do
    local at = math.random(#text)
    local changed = text:sub(1, at - 1) .. string.char(math.random(32, 126)) .. text:sub(at + 1)
    local ok, m = pcall(gp.load, T.file("f.json", changed), whole.functions)
    if ok then T.equal(m:evidence(), evidence) else T.contains(m, "cannot load") end
  end

  -- Without the checksum, each wrong type or size reaches the code that reads it.
  text = text:gsub(',\n  "checksum": "%x+"', "")
  local values, refused = {}, 0
  for _, pattern in ipairs{"%b[]", "%b{}", '%b""', "[%w.+-]+"} do
    for at in text:gmatch("[:[,]%s*()") do
      local _, last = text:find("^" .. pattern, at)
      if last and text:sub(last + 1, last + 1) ~= ":" then values[#values + 1] = {at, last} end
    end
  end
  local others = {"null", "true", "0", "1", "2", "-1", "0.5", "1e308", "9007199254740992", '""',
                  '"sum"', '"day"', "[]", "[0]", "[[1]]", "[null]", "{}"}
  local rounds = tonumber(os.getenv("COVARY_MUTATIONS")) or 1500
  for _ = 1, rounds do
    local place, donor = values[math.random(#values)], values[math.random(#values)]
    local other = others[math.random(#others + 6)] or text:sub(donor[1], donor[2])
    T.file("f.json", text:sub(1, place[1] - 1) .. other .. text:sub(place[2] + 1))
    local ok, m = pcall(gp.load, T.file("f.json"), whole.functions)
    if ok then
      T.contains(tostring(m), "Gaussian process")
    else
      refused = refused + 1
      T.contains(m, "cannot load")
    end
  end
  assert(refused > rounds / 2 and refused < rounds)
end)

T.done()
