-- Tab completion. It looks at values but never calls the user's code, metamethods included.
local call = require "covary.prompt.call"
local editor = require "covary.native.editor"
local failure = require "covary.failure"
local kernel = require "covary.kernel"
local options = require "covary.options"
local scope = require "covary.prompt.scope"
local tables = require "covary.table"

local LONGEST_CHAIN = 20 -- of __index tables, which may form a loop
local NAME = "^[%a_][%w_]*$"
local COLUMN_OPTIONS = {x = true, y = true, errors = true, by = true, folds = true, dims = true}

--- Whether a metamethod of a value is Covary's, and so safe to call.
---@param value any
---@param handler any
---@return boolean
local function trusted(value, handler)
  if type(handler) ~= "function" then return false end
  local info = debug.getinfo(handler, "S")
  return failure.is_ours(info) or info.what == "C" and type(value) == "userdata"
end

local function metafield(value, name)
  local meta = debug.getmetatable(value)
  return meta and rawget(meta, name)
end

--- The value, then each table that it inherits from.
---@param value any
---@return any[]
local function lineage(value)
  local chain = {value}
  while #chain < LONGEST_CHAIN and type(metafield(chain[#chain], "__index")) == "table" do
    chain[#chain + 1] = metafield(chain[#chain], "__index")
  end
  return chain
end

---@param value any
---@param key string|integer
---@return any
local function field(value, key)
  for _, holder in ipairs(lineage(value)) do
    if type(holder) == "table" and rawget(holder, key) ~= nil then return rawget(holder, key) end
    local handler = metafield(holder, "__index")
    if trusted(holder, handler) then
      local ok, found = pcall(handler, holder, key)
      if ok then return found end
    end
  end
end

--- The value of the path, such as `fits[2].model`, that ends the text; nil if none does.
---@param text string
---@return any
local function resolve(text)
  local keys = {}
  while true do
    local start, key = text:match("()%[(%d+)%]$")
    key = key and tonumber(key)
    if not start then start, key = text:match("()%[[\"']([^\"']*)[\"']%]$") end
    if not start then start, key = text:match("%f[.]()%.([%a_][%w_]*)$") end
    if not start then break end
    text, keys[#keys + 1] = text:sub(1, start - 1), key
  end
  local value = scope.peek(text:match("%f[%w_][%a_][%w_]*$") or "")
  for i = #keys, 1, -1 do value = field(value, keys[i]) end
  return value
end

---@param value any
---@return string[]? names nil unless the value is a table of data
local function columns(value)
  return tables.is(value) and tables.names(value) or nil
end

--- The text keys of a value, inherited ones too.
---@param value any
---@return string[]
local function members(value)
  local names = {}
  for _, holder in ipairs(lineage(value)) do
    local own_pairs = trusted(holder, metafield(holder, "__pairs"))
    if own_pairs then
      for key in pairs(holder) do names[key] = true end
    elseif type(holder) == "table" then
      for key in next, holder do names[key] = true end
    end
    -- A function cannot be listed, so it is asked for each method in the reference.
    if trusted(holder, metafield(holder, "__index")) then
      for _, name in ipairs((require("covary.help").methods(holder))) do names[name] = true end
    end
  end
  return options.keys(names)
end

--- What may follow `value.` or `value:`.
---@param value any
---@param separator string
---@return string[]
local function after(value, separator)
  local names = {}
  for _, name in ipairs(separator == "." and columns(value) or members(value)) do
    if name:find(NAME) and not name:find("^__")
      and (separator == "." or type(field(value, name)) == "function") then
      names[#names + 1] = name
    end
  end
  return names
end

--- Where the string that is open at the end of the text starts, if one is.
---@param text string
---@return integer?
local function open_quote(text)
  local start, escaped
  for at, char in text:gmatch("()(.)") do
    if escaped then
      escaped = false
    elseif not start then
      start = char:find("[\"']") and at
    elseif char == "\\" then
      escaped = true
    elseif char == text:sub(start, start) or char == "\n" then
      start = nil
    end
  end
  return start
end

---@param value any
---@return string[] names none unless the value is an open model
local function parameter_names(value)
  local ok, values = pcall(require("covary.model").methods.params, value)
  return ok and options.keys(values) or {}
end

--- The options of the call in whose table the code ends, each with its kind.
---@param code string
---@return table<string|integer, any>?
local function options_at(code)
  local site = call.site(code)
  if not site then return nil end
  local owner, method = site.callee:match("^(.*):([%a_][%w_]*)$")
  local object = owner and resolve(owner)
  local f = owner and field(object, method) or not owner and resolve(site.callee)
  local own, allowed = not site.keys[1] and kernel.option_names(f), {}
  for _, name in ipairs(own or {}) do allowed[name] = "any" end
  return own and allowed or call.options(f, object, site)
end

--- The part of a path that is being completed, and the files that it could be.
---@param typed string
---@return string word
---@return string[] choices
local function in_path(typed)
  local folder, word = typed:match("^(.-)([^/]*)$")
  local names = {}
  for _, name in ipairs(editor.list_folder(folder == "" and "." or folder)) do
    if word:find("^%.") or not name:find("^%.") then names[#names + 1] = name end
  end
  return word, names
end

--- The part of a string that is being completed, and what it could be.
---@param code string all that comes before the string
---@param typed string the string so far
---@return string word
---@return string[] choices
local function in_string(code, typed)
  local indexed = code:match("^(.*)%[%s*$")
  local model = code:match("^(.*):set%s*%(?%s*{[^{}]*%[%s*$")
  if model then return typed, parameter_names(resolve(model)) end
  if indexed then return typed, columns(resolve(indexed)) or members(resolve(indexed)) end
  if code:find("%f[%w_]help%s*%(?%s*$") then return typed, require("covary.help").words() end
  local option = code:match("([%w_]+)%s*=%s*$") or code:match("([%w_]+)%s*=%s*{[^={}]*$")
  if option == "kernel" or code:find("%.kernel%s*%(?%s*$") then
    return typed:match("[%w_]*$"), kernel.names()
  end
  local data = COLUMN_OPTIONS[option] and code:match(".*data%s*=%s*([%w_.]+)")
  if data then return typed, columns(resolve(data)) or {} end
  local key = code:match("([%w_]+)%s*=%s*$") or code:find("{%s*$") and 1
  local kind = key and (options_at(code) or {})[key]
  if type(kind) == "table" then return typed, kind end
  return in_path(typed)
end

---@param text string
---@return string word
---@return string[] choices
local function in_code(text)
  local code, word = text:match("^(.-)%f[%w_]([%w_]+)$")
  code, word = code or text, word or ""
  local separator = code:match("[^.]([.:])$")
  if separator then return word, after(resolve(code:sub(1, -2)), separator) end
  local names = code:find("[{,]%s*$") and options.keys(options_at(code) or {}) or {}
  -- A table of options may also hold values without names.
  for _, name in ipairs(names) do
    if name:sub(1, #word) == word then return word, names end
  end
  names = scope.names()
  for keyword in pairs(scope.KEYWORDS) do names[#names + 1] = keyword end
  return word, names
end

--- The start that all the words of a sorted list share, in whole characters.
---@param words string[]
---@return string
local function shared_start(words)
  local first, last, length = words[1], words[#words], 0
  while length < #first and first:byte(length + 1) == last:byte(length + 1) do
    length = length + 1
  end
  while length > 0 and first:find("^[\128-\191]", length + 1) do length = length - 1 end
  return first:sub(1, length)
end

---@param word string
---@param choices string[]
---@return string[] those that start with the word, sorted
local function matching(word, choices)
  local matches = {}
  for _, choice in ipairs(choices) do
    if choice:sub(1, #word) == word and not choice:find("%c") then table.insert(matches, choice) end
  end
  table.sort(matches)
  return matches
end

--- Completes a parameter's bare name in m:set{, and puts it in the brackets that most need.
---@param text string
---@return string? insertion
---@return string[]? choices
---@return integer? erased
local function as_parameter(text)
  local code, word = text:match("^(.*[{,]%s*)([%w_.]*)$")
  local site = code and call.site(code)
  local model = site and not site.keys[1] and site.callee:match("^(.*):set$")
  local matches = model and matching(word, parameter_names(resolve(model))) or {}
  if not matches[1] then return nil end
  local start, all_plain = shared_start(matches), true
  for _, name in ipairs(matches) do all_plain = all_plain and name:find(NAME) end
  if all_plain or start == word and matches[2] then return start:sub(#word + 1), matches end
  return '["' .. start:gsub('[\\"]', "\\%0") .. (matches[2] and "" or '"]'), matches, #word
end

--- Completes the text before the cursor.
---@param text string
---@return string insertion
---@return string[] choices
---@return integer? erased the bytes before the cursor that the insertion replaces
return function(text)
  local start, word, choices = not text:find("^%s*[!?]") and open_quote(text)
  if start then
    word, choices = in_string(text:sub(1, start - 1), text:sub(start + 1):gsub("\\(.)", "%1"))
  elseif text:find("^%s*!") then
    word, choices = in_path(text:match("[^%s!]*$"))
  elseif text:find("^%s*%?[^.:]*$") then
    word, choices = text:match("%?%s*(.*)"), require("covary.help").words()
  elseif ("\n" .. text):find("\n[ \t]*$") then
    return "  ", {}
  elseif as_parameter(text) then
    return as_parameter(text)
  else
    word, choices = in_code(text)
  end
  local matches = matching(word, choices)
  if #matches == 0 then return "", matches end
  local insertion = shared_start(matches):sub(#word + 1)
  if start then insertion = insertion:gsub("[\\" .. text:sub(start, start) .. "]", "\\%0") end
  return insertion, matches
end
