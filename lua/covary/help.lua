-- help(): finds what the manual says of a word, a function or an object.
local calls = require "covary.calls"
local gp = require "covary.public"
local kernel = require "covary.kernel"
local manual = require "covary.help.manual"
local markdown = require "covary.help.markdown"
local options = require "covary.options"

local help = {}

local bold, plain = markdown.bold, markdown.plain

---@class Entry: Section
---@field names string[] as in the heading: "gp.read", "m:fit"

--- The entries of the Lua reference and of the glossary, and the former's names by topic.
---@type Entry[], Entry[], table<string, string[]>
local entries, terms, topics = {}, {}, {}
for _, section in ipairs(manual.sections) do
  local topic = section.page:match("^lua/(.*)")
  if section.level == 3 and (topic or section.page == "glossary") then
    section.names = {}
    for name in section.heading:gmatch("[^,%s][^,]*") do table.insert(section.names, name) end
    table.insert(topic and entries or terms, section)
    if topic then
      topics[topic] = topics[topic] or {}
      table.move(section.names, 1, #section.names, #topics[topic] + 1, topics[topic])
    end
  end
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
local function index(value, key) return value[key] end

---@param words string[]
---@return string
local function wrapped(words) return markdown.filled(table.concat(words, ", "), "  ") end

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

--- The last parts of the names of the pages in a folder.
---@param folder string
---@return string[]
local function pages_in(folder)
  local names = {}
  for _, page in ipairs(options.keys(manual.pages)) do
    names[#names + 1] = page:match("^" .. folder .. "/(.*)")
  end
  return names
end

--- Every word that help knows: bare names, kernels, pages, and the glossary's terms.
---@return string[]
function help.words()
  local words = {}
  for name in pairs(by_name) do words[bare(name)] = true end
  for page in pairs(manual.pages) do words[page:match("[^/]*$")] = true end
  for _, name in ipairs(kernel.names()) do words[name] = true end
  for _, term in ipairs(terms) do
    for _, name in ipairs(term.names) do words[name] = true end
  end
  return options.keys(words)
end

---@param addresses string[]
---@return string
local function more(addresses)
  local lines = {bold("More")}
  for i, address in ipairs(addresses) do lines[i + 1] = ('  help("%s")'):format(address) end
  return table.concat(lines, "\n")
end

--- Adds the addresses that a term links to, which for a call is its name.
---@param term Entry
---@param addresses string[]
local function add_links(term, addresses)
  for page, anchor in term.body:gmatch("%]%(([%w/-]+)%.md([^)]*)%)") do
    local linked = manual.at[page .. anchor]
    addresses[#addresses + 1] = linked.names and linked.names[1] or linked.address
  end
end

---@param entry Entry
---@param word string
---@param spelling fun(name: string): string
---@return boolean
local function is_named(entry, word, spelling)
  for _, name in ipairs(entry.names) do
    if spelling(name) == spelling(word) then return true end
  end
  return false
end

--- The help on each term, kernel, call and topic of that name.
---@param word string
---@return string[] found
---@return string[] addresses where to read more
local function named(word)
  local found, addresses = {}, {}
  for _, term in ipairs(terms) do
    if is_named(term, word, manual.key) then
      found[#found + 1] = plain(manual.whole(term))
      add_links(term, addresses)
    end
  end
  found[#found + 1] = kernel.help(bare(word)) or kernel.help(manual.key(word))
  for _, entry in ipairs(entries) do
    if is_named(entry, word, bare) then found[#found + 1] = render(entry) end
  end
  if topics[word] then
    found[#found + 1] = bold(manual.at["lua/" .. word].heading) .. "\n" .. wrapped(topics[word])
  end
  return found, addresses
end

--- The addresses of the pages that have the word as their name, then of the sections that have
--- it as their heading.
---@param word string
---@return string[]
local function titled(word)
  local addresses, key = {}, manual.key(word)
  for _, section in ipairs(key ~= "" and manual.sections or {}) do
    local is_page = section.level == 1 and manual.key(section.page:match("[^/]*$")) == key
    if is_page or not section.names and manual.key(section.heading) == key then
      table.insert(addresses, is_page and 1 or #addresses + 1, section.address)
    end
  end
  return addresses
end

--- The calls and pages whose prose has the word, or its singular.
---@param word string
---@return string?
local function mentions(word)
  local calls_found, pages_found = {}, {}
  local pattern = "%f[%w]" .. word:lower():gsub("s$", ""):gsub("%W", "%%%0") .. "s?%f[%W]"
  for _, section in ipairs(#word > 2 and manual.sections or {}) do
    if section.body:gsub("\n```.-\n```", ""):lower():find(pattern) then
      if section.names and section.page ~= "glossary" then
        table.insert(calls_found, section.names[1])
      elseif pages_found[#pages_found] ~= section.page then
        table.insert(pages_found, section.page)
      end
    end
  end
  local found = table.move(pages_found, 1, #pages_found, #calls_found + 1, calls_found)
  return found[1] and ('%s\n%s\nFor one of them: help("%s")'):format(
    bold(("Calls and pages that mention '%s'"):format(word)), wrapped(found), found[1])
end

--- The help on a word, if there is any. A name comes first, then a heading, then a mention.
---@param word string
---@return string?
function help.on_word(word)
  if by_name[word] then return render(by_name[word]) end
  if manual.at[word] then return plain(manual.whole(manual.at[word])) end
  local found, addresses = named(word)
  for _, address in ipairs(titled(word)) do
    if not found[1] or address:find("^reference/") then addresses[#addresses + 1] = address end
  end
  if not found[1] and addresses[1] then
    found[1] = plain(manual.whole(manual.at[table.remove(addresses, 1)]))
  end
  found[#found + 1] = addresses[1] and more(addresses)
  return found[1] and table.concat(found, "\n\n") or mentions(word)
end

---@param word string
---@return string
local function about_word(word)
  return help.on_word(word) or options.fail(
    "no help on '%s'; %s", word,
    options.suggest(bare(word), help.words()):match("^did you mean.*") or "help() lists the topics")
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
    help("nugget")                a word of the field; all are in "glossary"
    ?fit, !ls                     the same as help("fit"); a shell command
    Tab, _                        completes a name or option; the last value
    Ctrl-C, Ctrl-D                stop the work; leave

%s, as in help("forecast")
%s
%s, as in help("system")
%s]]

--- The help on a name, a function, a kernel or an object; without one, the place to start.
---@param ... any
---@return string
function help.text(...)
  local subject = ...
  if select("#", ...) == 0 or rawequal(subject, gp) then
    return START:format(bold("From a file to a plotted fit"), bold("Finding your way"),
                        bold("Guides"), wrapped(pages_in("guides")),
                        bold("Calls by topic"), wrapped(pages_in("lua")))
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
