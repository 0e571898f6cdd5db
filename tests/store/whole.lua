-- A model with every feature that version 1 of the file format has. version1.json is this model.
local gp = require "covary"
local K = gp.kernels

local whole = {functions = {
  mean = function(x, p) return p.height * math.sin(x[1] / 3) + p.base end,
  warp = {function(x) return math.sqrt(x[2] + 1), x[3] end},
  scale = function(x) return 1 + x[2] / 10 end,
}}

local function rows(first, last)
  local t, depth, kind, site, dist, y, err = {}, {}, {}, {}, {}, {}, {}
  for i = first, last do
    local at = #t + 1
    t[at], depth[at], kind[at] = 19000 + i * 1.5, i * 7 % 5 + i / 8, i % 2 + 1
    site[at] = ({"north", "søuth", "=w\"est"})[i % 3 + 1]
    dist[at], err[at] = i * i % 11, 0.1 + i / 99
    y[at] = i == 4 and 0 / 0 or math.sin(i) + i / 5
  end
  return gp.table{day = gp.array(t):dates(), depth = depth, kind = kind, site = site, dist = dist,
                  level = y, error = err}
end

whole.new_rows = rows(30, 32)

function whole.model()
  local wave = gp.define{name = "wave", formula = "exp(-r / reach) * cos(2 * pi * r / period)",
                         params = {reach = 4, period = {9, min = 1, max = 50}}, max_inputs = 1}
  local shared = gp.param{3, name = "span", min = 0.5, prior = gp.lognormal(1, 0.5)}
  local kernel = K.se{variance = gp.fixed(0.001), length = {shared, gp.param{2, max = 40}},
                      dims = {"day", 2}, name = "caf\xe9"}
    * K.polynomial{degree = 2, offset = gp.fixed(1), dims = "depth"}
    + K.matern{variance = gp.param{0.1, min = 0.05}, length = shared,
               nu = gp.param{1.2, prior = gp.gamma(4, 3)}, dims = "day"}
    * K.gram{matrix = {{2, 0.5}, {0.5, 1}}, dims = "kind"}
    + gp.changepoint(wave{dims = 1}, wave{dims = 1, variance = gp.fixed(0.1)},
                     {at = gp.param{19010, prior = gp.normal(19010, 3)}, dims = 1, name = "shift"})
    + gp.scale(gp.warp(K.ou{variance = gp.fixed(0.03), ard = true}, whole.functions.warp[1]),
               whole.functions.scale)
  local covariance = gp.kernel "ou{variance = 0.01, length = 2}"(gp.linspace(1, 16, 16))
  local m = gp.model{
    data = rows(1, 16), x = {"day", "depth", "kind"}, y = "level", errors = "error",
    kernel = kernel, solver = "dense", noise_cov = covariance,
    noise = {gp.param{0.05, prior = gp.half_cauchy(0.1)}, by = "site"},
    mean = {trend = "linear", terms = {"sqrt(dist)", "site"}, f = whole.functions.mean,
            params = {height = gp.param{0.5, min = 0.2}, base = gp.fixed(-0.0)}},
  }
  m:add{data = rows(17, 20)}
  m:remove{2, #m}
  m:fit{method = "reml", restarts = 0}
  m:standard_errors()
  return m
end

return whole
