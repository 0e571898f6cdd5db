-- The lightest coil spring that is soft enough and carries its load, in 50 trials.
-- With a file's name as its argument, the run is logged there, and resumes from it.
local gp = require "covary"

local LOAD = 200 -- newtons

-- Shear modulus and safe shear stress in MPa, and density in grams a cubic millimetre.
local WIRES = {
  steel = {modulus = 81000, safe = 750, density = 7.85e-3},
  stainless = {modulus = 70000, safe = 560, density = 7.9e-3},
  bronze = {modulus = 42000, safe = 340, density = 8.8e-3},
}

--- Stands for a slow simulation, which fails on a spring that cannot be wound.
local function trial(x)
  local wire, index = WIRES[x.wire], x.diameter / x.gauge
  if index < 4 then error("the coil is too tight to wind", 0) end
  local stress = (4 * index + 2) / (4 * index - 3) * 8 * LOAD * index / (math.pi * x.gauge^2)
  local travel = 8 * LOAD * index^3 * x.coils / (wire.modulus * x.gauge)
  local mass = wire.density * math.pi^2 * x.gauge^2 / 4 * x.diameter * (x.coils + 2)
  -- Ratios that span decades are easier to model by their logarithms.
  return mass, math.log(stress / wire.safe), math.log(travel / 25)
end

local best, mass, history = gp.minimize(trial, {
  bounds = {
    gauge = {1, 8, log = true},
    diameter = {8, 60, log = true},
    coils = {3, 20, integer = true},
    wire = {"steel", "stainless", "bronze"},
  },
  y = "mass",
  constraints = {"overload <= 0", "softness >= 0"},
  budget = 50,
  log = arg[1],
})

print(history)
print(("%.2f g at %s"):format(mass, best))
