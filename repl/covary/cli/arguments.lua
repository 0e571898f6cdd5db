-- What all subcommands share: parsing their words, notes, and checks on output paths.
local native = require "covary.native.command"
local display = require "covary.array.display"
local errors = require "covary.errors"
local failure = require "covary.failure"

local arguments = {}

---@param name string the subcommand
---@param description string
---@param example string
---@return table parser from argparse
function arguments.parser(name, description, example)
  return require "argparse"("covary " .. name, description, "Example:\n  " .. example)
    :help_max_width(100):help_description_margin(26)
end

--- Joins each option to a value that starts with a dash, which argparse would take for an option.
---@param words string[]
---@param long_names table<string, string> of the options that take a value, by any of their names
---@return string[]
local function join_values(words, long_names)
  local joined, i = {}, 1
  while words[i] and words[i] ~= "--" do
    local name, value = long_names[words[i]], words[i + 1]
    local joins = name and value
      and (value:find("^%-%-?[^%a-]") or value:find("^%-[^-].*[<>=]") or value == "--")
    joined[#joined + 1] = joins and name .. "=" .. value or words[i]
    i = i + (joins and 2 or 1)
  end
  return table.move(words, i, #words, #joined + 1, joined)
end

local takes_value = setmetatable({}, {__mode = "k"})

--- Adds an option that takes a value.
---@param parser table
---@param names string such as "--mean", or "-k --kernel", where the help shows only the first
---@param value string what the help calls the value
---@param description string
---@return table option
function arguments.option(parser, names, value, description)
  takes_value[parser] = takes_value[parser] or {}
  local first, long = names:match("^%S+"), names:match("%-%-%S+$")
  takes_value[parser][first], takes_value[parser][long] = long, long
  local option = parser:option(first, description):argname(value):overwrite(false)
  if first == long then return option end
  return option:hidden_name(long):target(long:sub(3))
end

local late_offers = setmetatable({}, {__mode = "k"})

--- Puts off adding some options until the plugins that the words name have been loaded.
---@param parser table
---@param offer fun(taken: table<string, string>)
function arguments.offer_after_plugins(parser, offer) late_offers[parser] = offer end

---@param parser table
---@param words string[]
local function make_late_offers(parser, words)
  local plugins = {}
  for i, word in ipairs(words) do
    if word == "--" then break end
    plugins[#plugins + 1] = word == "--plugin" and words[i + 1] or word:match("^%-%-plugin=(.+)")
  end
  arguments.load_plugins{plugin = plugins}
  late_offers[parser](takes_value[parser])
end

---@param parser table
---@param words string[]
---@return table given
function arguments.parse(parser, words)
  if late_offers[parser] then make_late_offers(parser, words) end
  failure.flags = takes_value[parser] or {}
  local ran, ok, given = pcall(parser.pparse, parser, join_values(words, failure.flags))
  -- argparse adds its stack to an error that is not its own, such as a failed write of the help.
  if not ran then
    error((ok:gsub("^[^\n]*argparse%.lua:%d+: ", ""):gsub("\noriginal stack.*", "")), 0)
  end
  if ok then return given end
  if given:find("^too many arguments") then
    failure.usage("%s; a value with spaces or * needs quotes, as in -k 'se + ou'", given)
  end
  local cause, hint = given:match("^(.-)\nDid you (.*)$")
  failure.usage("%s; %s", cause or given, hint and "did you " .. hint or "see --help")
end

--- Calls a function on what the user typed, so that an error in it is one of usage.
---@param body function
---@return any
function arguments.checked(body, ...)
  local ok, result = errors.try(body, ...)
  if not ok then failure.usage("%s", result) end
  return result
end

--- A converter for argparse.
---@param least integer
---@return fun(word: string): integer?, string?
function arguments.whole_number(least)
  return function(word)
    local number = math.tointeger(tonumber(word) or 0.5)
    if number and number >= least then return number end
    return nil, ("'%s' is not a whole number%s"):format(word, least == 0 and ", 0 or more" or "")
  end
end

---@param format string
function arguments.note(format, ...)
  io.stderr:write("note: ", display.plain(format:format(...)), "\n")
end

---@param parser table
function arguments.offer_plugins(parser)
  arguments.option(parser, "--plugin", "FILE",
                   "First load a plugin, or run a .lua file of definitions. May be repeated.")
    :count("*")
end

---@param given table
function arguments.load_plugins(given)
  local gp = require "covary"
  for _, path in ipairs(given.plugin) do
    if path:find("%.lua$") then
      local script, why = loadfile(path, "t", setmetatable({gp = gp}, {__index = _G}))
      if not script then error(why, 0) end
      script()
    else
      gp.load_plugin(path)
    end
  end
end

--- Fails now, and not after long work, if a result cannot be written or would replace an input.
---@param path string?
---@param inputs string[]
function arguments.expect_output(path, inputs)
  if not path or path == "-" then return end
  native.expect_writable(path)
  local identity = native.identify(path)
  for _, input in ipairs(identity and inputs or {}) do
    if identity == native.identify(input == "-" and "/dev/stdin" or input) then
      failure.usage("%s is an input, so the results cannot be written to it; name another file",
                    path)
    end
  end
end

return arguments
