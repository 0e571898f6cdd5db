-- Files that a script writes, and commands that it runs, are rank 0's. The other ranks hold a
-- stand-in for each, which swallows what is written and otherwise answers as rank 0's does.
-- luacheck: globals io os

--- The open files that are rank 0's, or their stand-ins.
local shared = setmetatable({}, {__mode = "k"})

local meta = getmetatable(io.stdout)
local methods, open, output = meta.__index, io.open, io.output
local once

---@param task string
---@param opener function
---@return file*?
---@return any ... why not
local function open_shared(task, opener, ...)
  local file, why, code = once(task, opener, ...)
  if not file then return nil, why, code end
  if type(file) == "string" then file = assert(open("/dev/null", "w")) end
  shared[file] = true
  return file
end

local function share_methods()
  local close, lines = methods.close, methods.lines
  for _, name in ipairs{"read", "seek", "flush", "close"} do
    local plain = methods[name]
    methods[name] = function(file, ...)
      if not shared[file] then return plain(file, ...) end
      local results = table.pack(once("file:" .. name, plain, file, ...))
      if name == "close" and io.type(file) == "file" then close(file) end
      if name == "flush" and results[1] then return file end
      return table.unpack(results, 1, results.n)
    end
  end

  function methods.lines(file, ...)
    if not shared[file] then return lines(file, ...) end
    local formats = table.pack(...)
    return function() return file:read(table.unpack(formats, 1, formats.n)) end
  end

  -- An error may be this rank's alone, and then the others are not closing the file.
  function meta.__close(file, failure)
    if io.type(file) ~= "file" then return end
    if failure == nil then file:close() else close(file) end
  end
end

local function share_library()
  local popen = io.popen
  function io.open(path, mode)
    if type(mode) ~= "string" or not mode:find("[wa+]") then return open(path, mode) end
    return open_shared(("writing %s"):format(path), open, path, mode)
  end
  function io.popen(...) return open_shared("running a command", popen, ...) end
  function io.output(file)
    return output(type(file) == "string" and assert(io.open(file, "w")) or file)
  end
  function io.close(file) return methods.close(file or output()) end
  function io.flush() return output():flush() end
  for _, name in ipairs{"execute", "remove", "rename", "tmpname"} do
    local plain = os[name]
    os[name] = function(...) return once("os." .. name, plain, ...) end
  end
end

---@param cluster table
return function(cluster)
  once = cluster.once
  share_methods()
  share_library()
end
