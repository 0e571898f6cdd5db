-- help(): finds the entry of the reference pages for a name, a function or an object.
local calls = require "covary.calls"
local gp = require "covary.public"
local kernel = require "covary.kernel"
local options = require "covary.options"
local system = require "covary.system"

local help = {}

---@class Entry
---@field names string[] as in the heading: "gp.read", "m:fit"
---@field body string

---@type Entry[], table<string, {title: string, entries: Entry[]}>
local entries, topics = {}, {}

---@param line string
---@return string
local function unlinked(line) return (line:gsub("%[([^]]*)%]%(([^)]*%.md[^)]*)%)", "%1")) end

---@param page string
---@return {title: string, entries: Entry[]}
local function parse(page)
  local topic, entry, in_code = {title = page:match("^# ([^\n]*)") or "", entries = {}}, nil, false
  for line in page:gmatch("([^\n]*)\n") do
    if line:find("^```") then
      in_code = not in_code
    elseif not in_code and line:find("^### ") then
      entry = {names = {}, body = ""}
      for name in line:sub(5):gmatch("[^,%s`]+") do table.insert(entry.names, name) end
      table.insert(topic.entries, entry)
    elseif not in_code and line:find("^##? ") then
      entry = nil
    elseif entry then
      entry.body = entry.body .. (in_code and "    " .. line or unlinked(line)) .. "\n"
    end
  end
  return topic
end

local pages = require("covary.native.system").pages()
for _, file in ipairs(options.keys(pages)) do
  local topic = parse(pages[file])
  topics[file:gsub("%.md$", "")] = topic
  table.move(topic.entries, 1, #topic.entries, #entries + 1, entries)
end

--- Entries by their full names, and the set of the methods' bare names.
---@type table<string, Entry>, table<string, boolean>
local by_name, is_method = {}, {}
for _, entry in ipairs(entries) do
  for _, name in ipairs(entry.names) do
    by_name[name] = entry
    if name:find(":") then is_method[name:match(":(.+)")] = true end
  end
end

local function bare(name) return name:match("[^.:]*$") end
local function bold(text) return system.styled(io.stdout, "bold", text) end
local function index(value, key) return value[key] end

--- The text in indented lines that fit a narrow screen, broken between words.
---@param text string
---@param indent string
---@return string
local function filled(text, indent)
  local lines = {}
  for word in text:gmatch("%S+") do
    local longer = lines[1] and lines[#lines] .. " " .. word
    local fits = longer and utf8.len(longer) <= 78
    lines[fits and #lines or #lines + 1] = fits and longer or indent .. word
  end
  return table.concat(lines, "\n")
end

---@param words string[]
---@return string
local function wrapped(words) return filled(table.concat(words, ", "), "  ") end

--- A Markdown table as a list: each row's first cell, and the others under it.
---@param block string
---@return string
local function listed(block)
  local lines = {}
  for row in block:gsub("\\|", "\0"):gmatch("[^\n]+") do
    local first, rest = row:match("^| *(.-) *|(.*)|$")
    rest = rest:gsub(" *| *", "; ")
    if not lines[1] then
      lines[1] = filled(("%s: %s"):format(first, rest), "")
    elseif not first:find("^%-%-%-") then
      lines[#lines + 1] = filled(first, "  ") .. "\n" .. filled(rest, "      ")
    end
  end
  return (table.concat(lines, "\n"):gsub("\0", "|"))
end

--- Markdown as text for a terminal. Code is indented already, and stays as it is.
---@param text string
---@return string
local function plain(text)
  return ((text .. "\n\n"):gsub("(.-)\n\n", function(block)
    if block:find("^\n*    ") then return block .. "\n\n" end
    block = block:gsub("`", "")
    if block:find("^|") then return listed(block) .. "\n\n" end
    return block:gsub("\n%- ", "\0- "):gsub("[^\0]+", function(item) return filled(item, "") end)
      :gsub("\0", "\n") .. "\n\n"
  end):gsub("%s+$", ""))
end

--- The entry, with any names of its heading that its usage line leaves out.
---@param entry Entry
---@return string
local function render(entry)
  local usage, rest = (entry.body .. "\n"):match("^\n*(.-)\n\n(.-)%s*$")
  local shown, others = {}, {}
  for word in usage:gmatch("[%w_]+") do shown[word] = true end
  for _, name in ipairs(entry.names) do
    if not shown[bare(name)] then others[#others + 1] = name end
  end
  local likewise = #others > 0 and "\nLikewise:\n" .. wrapped(others) or ""
  return ("%s%s\n\n%s"):format(bold(plain(usage)), likewise, plain(rest))
end

--- The names of all documented methods.
---@return string[]
function help.method_names() return options.keys(is_method) end

--- The documented methods that a value has: their names, and those of their entries.
---@param value any
---@return string[] names as in "fit"
---@return string[] entries as in "m:fit"
function help.methods(value)
  local names, full = {}, {}
  for _, name in ipairs(help.method_names()) do
    local ok, method = pcall(index, value, name)
    if ok and by_name[calls.name(method)] and calls.name(method):find(":") then
      names[#names + 1], full[#full + 1] = name, calls.name(method)
    end
  end
  return names, full
end

--- The name of a value that `gp` holds, directly or in one of its tables.
---@param value any
---@return string?
local function public_name(value)
  for name in pairs(by_name) do
    local held = name:find("^gp%.") and gp
    for key in name:gmatch("%.([%w_]+)") do held = type(held) == "table" and rawget(held, key) end
    if held and rawequal(held, value) then return name end
  end
end

--- Every word that help knows: bare names, then topics.
---@return string[]
function help.words()
  local words = {}
  for name in pairs(by_name) do words[bare(name)] = true end
  for name in pairs(topics) do words[name] = true end
  for _, name in ipairs(kernel.names()) do words[name] = true end
  return options.keys(words)
end

--- The entries whose text has the word, or its singular.
---@param word string
---@return string?
local function mentions(word)
  local names = {}
  local pattern = "%f[%w]" .. word:lower():gsub("s$", ""):gsub("%W", "%%%0") .. "s?%f[%W]"
  for _, entry in ipairs(#word > 2 and entries or {}) do
    if entry.body:lower():find(pattern) then names[#names + 1] = entry.names[1] end
  end
  return names[1] and ('%s\n%s\nFor one of them: help("%s")'):format(
    bold(("Entries that mention '%s'"):format(word)), wrapped(names), names[1])
end

---@param word string
---@return string
local function about_word(word)
  if by_name[word] then return render(by_name[word]) end
  local found, name = {kernel.help(bare(word))}, bare(word)
  for _, entry in ipairs(entries) do
    for _, full in ipairs(entry.names) do
      if bare(full) == name then
        found[#found + 1] = render(entry)
        break
      end
    end
  end
  if topics[word] then
    local names = {}
    for _, entry in ipairs(topics[word].entries) do
      table.move(entry.names, 1, #entry.names, #names + 1, names)
    end
    found[#found + 1] = bold(topics[word].title) .. "\n" .. wrapped(names)
  end
  found[1] = found[1] or mentions(word)
  if #found > 0 then return table.concat(found, "\n\n") end
  local hint = options.suggest(name, help.words()):match("^did you mean.*")
  options.fail("no help on '%s'; %s", word, hint or "help() lists the topics")
end

--- The entry that tells of an object's fields, which is the last before those of its methods.
--- Arrays, kernels and models have none.
---@param method string as in "r:predict"
---@return Entry?
local function origin(method)
  local owner, before = method:match("^.+:"), nil
  if owner:find("^[akm]:") then return nil end
  for _, entry in ipairs(entries) do
    if entry == by_name[method] then return before end
    if entry.names[1]:match("^.+:") ~= owner then before = entry end
  end
end

---@param value any
---@return string?
local function about_methods(value)
  local _, full = help.methods(value)
  if not full[1] then return nil end
  -- Experts have a model's methods besides their own, which tell where they came from.
  local own = full[1]
  for _, name in ipairs(full) do own = own:find("^m:") and name or own end
  local entry = origin(own)
  return ('%s%s\n%s\nFor one of them: help("%s")'):format(entry and render(entry) .. "\n\n" or "",
                                                        bold("Methods"), wrapped(full), full[1])
end

local START = [[
%s
    data = gp.read "examples/data/mcycle.csv"  -- or a file of your own
    m = gp.model{data = data, x = 1, y = 2}
    m:fit(); m:plot()

Then m shows the report, and m:predict{10, 20} predicts. Kernels add and
multiply, as in gp.model{..., kernel = se + se * periodic}.

%s
    help(gp.model), help("fit")   usage and an example
    help(se), help(m)             a kernel; the methods of a value
    Tab                           completes names, columns and paths
    _                             the last value shown
    Ctrl-C, Ctrl-D                stop the work; leave

%s, as in help("system")
%s]]

--- The help on a name, a function, a kernel or an object; without one, the place to start.
---@param ... any
---@return string
function help.text(...)
  local subject = ...
  if select("#", ...) == 0 or rawequal(subject, gp) then
    return START:format(bold("From a file to a plotted fit"), bold("Finding your way"),
                        bold("Topics"), wrapped(options.keys(topics)))
  end
  if subject == nil then
    options.fail('no help on nil; check the spelling, or put the name in quotes: help("fit")')
  end
  if type(subject) == "string" then return about_word(subject) end
  if require("covary.table").is(subject) then return about_word("gp.table") end
  local entry = by_name[public_name(subject) or calls.name(subject)]
  return entry and render(entry) or kernel.help(subject) or about_methods(subject)
    or options.fail("no help on %s; help() lists the topics", options.show(subject))
end

return help
