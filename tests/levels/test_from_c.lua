-- The same kernel text, rows and options mean the same model from C as from Lua.
local gp = require "covary"
local T = require "testing"

local data = {t = gp.rand(72, {seed = 1}), y = gp.randn(72, {seed = 2}), soil = {}, metal = {}}
for i = 1, #data.y do
  local soil = (i - 1) % 3 + 1
  data.soil[i], data.metal[i] = ({"clay", "loam", "sand"})[soil], i % 2 == 1 and "Cd" or "Ni"
  data.y[i] = data.y[i] + 100 * soil
end
gp.define{name = "cauchy", formula = "1 / (1 + (r/reach)^2)", params = {reach = 1}}

local function compare(kind, kernel, outline)
  local command = ("'%s/tests/levels_from_c' %s %s"):format(T.build, kind,
                                                           kernel and "'" .. kernel .. "'" or "")
  local pipe <close> = assert(io.popen(command))
  local c = load(pipe:read("a"))()
  local given = {data = data, x = {"t", "soil", "metal"}, y = "y", kernel = kernel,
                 mean = {terms = "sqrt(T)"}, noise = kind == "varying" and kind or nil}
  if kind == "outputs" or kind == "fidelity" then
    given.x[3], given.output, given.fidelity = nil, "metal", kind == "fidelity"
    given.levels = {metal = {"Cd", "Ni"}}
  end
  local m = gp.model(given)
  T.equal(c.kernel, tostring(m:kernel()))
  T.equal((c.kernel:gsub("%b{}", "")), outline)
  T.near(c.evidence, (m:evidence()))
  for name, value in pairs(m:params()) do T.near(c.params[name], value) end
  for name in pairs(c.params) do assert(m:params()[name], name) end
  T.near(c.held_out, m:cv{seed = 7}.mean)
  return c
end

T.test("categories, with the default kernel", function()
  local c = compare("plain", nil, "matern52 * category * category + category + category")
  -- The levels' means account for nearly all of y, so the start is the variance within them.
  T.near(c.params["matern52.variance"], 1, 0.3)
  T.near(c.params.noise, c.params["matern52.variance"] / 10)
end)

T.test("categories and outputs, from kernel text", function()
  local c = compare("outputs", "se{length=fixed(0.3)} + cauchy",
                    "se * category * coregion + cauchy * category * coregion + category * coregion")
  assert(c.params["noise[Cd]"] and c.params["noise[Ni]"])
end)

T.test("a kernel that sees the text is left alone", function()
  compare("outputs", 'ou * category{dims="soil"} * coregion{dims="metal"}',
          "ou * category * coregion")
end)

T.test("fidelity levels", function()
  compare("fidelity", 'se * category{dims="soil"}',
          "se * category * fidelity + se * category * fidelity")
end)

T.test("noise that varies", function()
  compare("varying", "ou", "ou * category * category + category + category")
end)

T.done()
