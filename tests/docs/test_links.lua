-- Every link leads to a file and a heading that exist, and every page can be reached.
local T = require "testing"
local pages = dofile(T.source .. "/tests/docs/pages.lua")

local function prose(text) return (text:gsub("\n```.-\n```", "")) end

local function exists(path)
  local file <close> = io.open(T.source .. "/" .. path)
  return file ~= nil
end

--- Whether the page has a heading with that anchor, as GitHub spells anchors.
local function has_anchor(path, anchor)
  for heading in ("\n" .. prose(T.read(T.source .. "/" .. path))):gmatch("\n#+ ([^\n]*)") do
    if heading:lower():gsub("[^%w _\128-\255-]", ""):gsub(" ", "-") == anchor then return true end
  end
  return false
end

local function resolve(from, target)
  if target == "" then return from end
  local folder = from:gsub("[^/]*$", "")
  while target:find("^%.%./") do folder, target = folder:gsub("[^/]*/$", ""), target:sub(4) end
  return folder .. target
end

local linked = {}
for _, page in ipairs(pages.under("README.md CHANGELOG.md docs examples")) do
  T.test("the links of " .. page.path, function()
    for link in prose(page.text):gsub("`[^`]*`", ""):gmatch("%]%(([^)]*)%)") do
      local target, anchor = link:match("^([^#]*)#?(.*)")
      local path = resolve(page.path, target)
      assert(link:find("^https?:") or exists(path), "no such file: " .. link)
      assert(link:find("^https?:") or anchor == "" or has_anchor(path, anchor),
             "no such heading: " .. link)
      if page.path == "README.md" or path:find("%.png$") then linked[path] = true end
    end
  end)
end

T.test("the README lists every page or its folder, and every picture is shown", function()
  for path in T.run("cd " .. T.quote(T.source) .. " && find docs -name '*.md' -o -name '*.png'")
    :gmatch("[^\n]+") do
    assert(linked[path] or linked[path:match("^(.*)/")], path)
  end
end)

T.test("the pages that code, messages and the manual name by their paths exist", function()
  local named = T.run(("cd %s && grep -rIohE 'docs/[a-z/-]+\\.md' %s | sort -u"):format(
    T.quote(T.source), "CMakeLists.txt dev bench core docs examples lua plugins repl tests"))
  T.contains(named, "docs/installing.md")
  for path in named:gmatch("[^\n]+") do assert(exists(path), path) end
end)

T.done()
