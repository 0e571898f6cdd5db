-- The rasters behind a grid: the one that gives its cells, and those that give a model's columns.
local native = require "covary.native.gis"
local models = require "covary.native.model"
local array = require "covary.array"
local errors = require "covary.errors"
local places = require "covary.gis.places"
local state = require "covary.model.state"
local system = require "covary.gis.system"

---@class Sources
---@field [integer] {file: userdata, band: integer, column: integer?}
---@field gives table<integer, boolean> by the model's column
---@field like File?
---@field files File[]
local Sources = {}
Sources.__index = Sources

function Sources:__close()
  for _, file in ipairs(self.files) do local _ <close> = file end
end

---@param path string
---@return File
function Sources:open(path)
  self.files[#self.files + 1] = places.open(path)
  return self.files[#self.files]
end

--- Takes those bands that are named as a column which the model still lacks.
---@param file File
---@param bands table<integer, string>
---@param names string[] the model's
---@param held table<integer, number>
---@return boolean? took_any
function Sources:take(file, bands, names, held)
  local took_any
  for j, name in ipairs(names) do
    for band, own in pairs(bands) do
      if own:lower() == name:lower() and not (held[j] or self.gives[j]) then
        self[#self + 1] = {file = file.handle, band = band, column = j}
        self.gives[j], took_any = true, true
      end
    end
  end
  return took_any
end

--- A lone band of another name gives the one covariate that is lacking, if it looks like that at
--- the data's places.
---@param m model
---@param names string[]
---@param held table<integer, number>
---@param given table
---@return boolean?
function Sources:take_by_values(m, names, held, given)
  local about, lacking, at = state.of(m), {}, system.places(m, given.crs)
  local east, north = places.inputs(about)
  for j, name in ipairs(names) do
    local is_known = held[j] or self.gives[j] or j == east or j == north or name == about.optional
    lacking[#lacking + 1] = not is_known and j or nil
  end
  if #lacking ~= 1 or #self.like.names > 1 or not at or about.variables[lacking[1]].levels then
    return false
  end
  local own, found = models.rows(m).x:column(lacking[1]), native.sample(self.like.handle, at, 1)
  if not (found:count() > 0 and (found - own):abs():median() < own:sd() / 2) then return false end
  given.note("%s is taken for '%s'", self.like.path, names[lacking[1]])
  return self:take(self.like, {names[lacking[1]]}, names, held)
end

--- Refuses cells that cannot be of the model's region.
---@param m model
---@param crs string?
function Sources:expect_near(m, crs)
  local like, own, list = self.like, system.places(m, crs), array.public.array
  system.expect_near(own, {x = list{like.left, like.left + like.columns * like.width},
                           y = list{like.top - like.rows * like.height, like.top}, crs = like.crs},
                     like.path .. " lies")
end

--- Opens the files of the options `rasters` and `like`.
---@param m model
---@param names string[] of the model's columns
---@param held table<integer, number>
---@param given table
function Sources:gather(m, names, held, given)
  for _, entry in ipairs(places.rasters(given.rasters)) do
    local file = self:open(entry.path)
    if not self:take(file, places.bands(file, entry.name), names, held) then
      errors.raise("usage", "%s gives no column that the model lacks; say which, as in --raster "
                   .. "COLUMN=%s", file.path, file.path)
    end
  end
  if not given.like then return end
  local like = self:open(given.like)
  if like.columns == 0 then
    errors.raise("usage", "%s is no raster whose cells run east and north; gdalwarp makes one",
                 like.path)
  end
  self.like = like
  if not (self:take(like, like.names, names, held)
    or self:take_by_values(m, names, held, given)) then
    self[#self + 1] = {file = like.handle, band = 1}
  end
end

---@return Sources to be closed
return function() return setmetatable({gives = {}, files = {}}, Sources) end
