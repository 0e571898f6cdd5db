-- Colours, and users' text made fit to show.
local display = require "covary.array.display"

local style = {}

--- Okabe and Ito's colours, which stay apart for colour-blind readers, and the nearest of the 256
--- that terminals have.
local SERIES = {{0x0072b2, 45}, {0xd55e00, 166}, {0x009e73, 36}, {0xcc79a7, 175}, {0xe69f00, 178},
                {0x56b4e9, 69}, {0x7b4fa3, 97}, {0x8c6d31, 94}}
local NAMED = {ink = {0x262626}, guide = {0x8c8c8c, 244}, band = {0x9cc7e4, 24},
               wide = {0xdcebf5, 17}, marker = {0xffffff, 231}}

style.SERIES = #SERIES

---@param colour integer|string|nil
---@return integer rgb
---@return integer? terminal nil for the terminal's own
function style.colour(colour)
  return table.unpack(NAMED[colour or "ink"] or SERIES[(colour - 1) % #SERIES + 1])
end

--- Viridis (van der Walt and Smith, CC0) at equal steps, in which equal changes look equal.
style.PALETTE = {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30,
                 0xfde725}

--- One line of valid UTF-8, of at most so many characters.
---@param text string
---@param most number
---@return string
function style.text(text, most)
  most = math.max(4, math.floor(most))
  text = display.plain(text:sub(1, 4 * most + 8)):gsub("\xEF\xBF[\xBE\xBF]", "?")
  while true do
    local length, bad = utf8.len(text)
    if length then
      return length <= most and text or text:sub(1, utf8.offset(text, most - 2) - 1) .. "..."
    end
    text = text:sub(1, bad - 1) .. "?" .. text:sub(bad + 1)
  end
end

--- The layers that have labels, once for each label.
---@param drawn Figure
---@return Layer[]
function style.legend(drawn)
  local entries, seen = {}, {}
  for _, panel in ipairs(drawn) do
    for i = #panel.layers, 1, -1 do
      local layer = panel.layers[drawn.in_order and #panel.layers + 1 - i or i]
      if layer.label and not seen[layer.label] then
        entries[#entries + 1], seen[layer.label] = layer, true
      end
    end
  end
  return entries
end

return style
