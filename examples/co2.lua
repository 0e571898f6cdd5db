-- Fits the Mauna Loa CO2 record with no starting values, and forecasts ten years.
local gp = require "covary"
local K = gp.kernels

local data = gp.read(arg[0]:gsub("[^/]*$", "") .. "data/co2.csv")

-- A trend, a seasonal cycle that may drift, irregular years, and short-lived weather.
local kernel = K.se + K.se * K.periodic + K.rq + K.se
local m = gp.model{data = data, x = "year", y = "co2", kernel = kernel}
m:fit()
print(m)

local years = math.floor(data.year:max()) + gp.linspace(1.5, 10.5, 10)
local forecast = m:predict(years)
print("\nForecast for the middle of each year, in ppm\n")
print("  year     co2   95% interval")
for i = 1, #years do
  local mean, reach = forecast.mean[i], 1.96 * forecast.sd_obs[i]
  print(("  %d   %.1f   %.1f to %.1f"):format(years[i] // 1, mean, mean - reach, mean + reach))
end
