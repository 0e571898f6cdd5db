-- help(): finds the entry of the reference pages for a name, a function or an object.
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

--- Full name -> entry, and the letter that stands for a kind of object -> its methods' names.
---@type table<string, Entry>, table<string, string[]>
local by_name, methods = {}, {}
for _, entry in ipairs(entries) do
  for _, name in ipairs(entry.names) do
    by_name[name] = entry
    local owner, method = name:match("^(.+):(.+)$")
    if owner then
      methods[owner] = methods[owner] or {}
      table.insert(methods[owner], method)
    end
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

--- The documented methods that a value has, and the letter that the reference calls it by.
---@param value any
---@return string[] names
---@return string? owner
function help.methods(value)
  local most, best = {}, nil
  for _, owner in ipairs(options.keys(methods)) do
    local present = {}
    for _, name in ipairs(methods[owner]) do
      local ok, method = pcall(index, value, name)
      if ok and type(method) == "function" then present[#present + 1] = name end
    end
    if #present > #most then most, best = present, owner end
  end
  return most, best
end

--- The names of all documented methods.
---@return string[]
function help.method_names()
  local names = {}
  for _, owner in ipairs(options.keys(methods)) do
    table.move(methods[owner], 1, #methods[owner], #names + 1, names)
  end
  return names
end

--- The name of the entry for a method. A function knows neither its name nor its class, so this
--- looks for the table that holds it, among everything that the library's modules can reach.
---@param method function
---@return string?
local function method_name(method)
  local queue, seen = {}, {[_G] = true, [package.loaded] = true}
  local function visit(value)
    if (type(value) == "table" or type(value) == "function") and not seen[value] then
      seen[value], queue[#queue + 1] = true, value
    end
  end
  for _, roots in ipairs{package.loaded, debug.getregistry()} do
    for name, root in pairs(roots) do
      if type(name) == "string" and name:find("^covary") then visit(root) end
    end
  end
  for _, holder in ipairs(queue) do
    if type(holder) == "function" then
      for i = 1, debug.getinfo(holder, "u").nups do
        visit(select(2, debug.getupvalue(holder, i)))
      end
    else
      for key, value in next, holder do
        if rawequal(value, method) and type(key) == "string" then
          local name = ("%s:%s"):format(select(2, help.methods(holder)), key)
          if by_name[name] then return name end
        end
        if type(key) == "string" then visit(value) end
      end
    end
  end
end

--- The name of a value that `gp` holds, directly or in one of its tables.
---@param value any
---@return string?
local function public_name(value)
  local gp = require "covary"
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

---@param value any
---@return string?
local function about_methods(value)
  local names, owner = help.methods(value)
  if not owner then return nil end
  local full = {}
  for i, name in ipairs(names) do full[i] = owner .. ":" .. name end
  return ('%s\n%s\nFor one of them: help("%s")'):format(bold("Methods"), wrapped(full), full[1])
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
  if select("#", ...) == 0 or rawequal(subject, require "covary") then
    return START:format(bold("From a file to a plotted fit"), bold("Finding your way"),
                        bold("Topics"), wrapped(options.keys(topics)))
  end
  if subject == nil then
    options.fail('no help on nil; check the spelling, or put the name in quotes: help("fit")')
  end
  if type(subject) == "string" then return about_word(subject) end
  if require("covary.table").is(subject) then return about_word("gp.table") end
  local name = public_name(subject) or type(subject) == "function" and method_name(subject)
  return name and render(by_name[name]) or kernel.help(subject) or about_methods(subject)
    or options.fail("no help on %s; help() lists the topics", options.show(subject))
end

return help
