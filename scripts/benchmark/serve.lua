---Answers each line of tab-separated words with what the command that its first word names returns.
---@param commands table<string, fun(...: string): string|number>
return function(commands)
  for line in io.lines() do
    local words = {}
    for word in line:gmatch "[^\t]+" do
      words[#words + 1] = word
    end
    print(commands[words[1]](table.unpack(words, 2)))
    io.flush()
  end
end
