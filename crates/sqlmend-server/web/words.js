// The page's own words. The English is the key; the server's codes are looked up in `CODES` first.

export const language = localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");

/** @type {Record<string, string>} */
const CODES = {
  answered: "Answered", refused: "Refused", failed: "Failed", needs_clarification: "Needs a choice", unanswerable: "Not in the data",
  awaiting_approval: "Awaits approval", running: "Running", interrupted: "Interrupted", loading_model: "Loading the model",
  reading_schema: "Reading the schema", indexing: "Indexing", generating: "Writing SQL", checking: "Checking",
  checking_result: "Checking the result", repairing: "Repairing", planning: "Planning", reporting: "Writing the report",
  model: "by the model", rule: "by a rule", user: "by a person", example: "from a verified example",
  error: "Error", warning: "Warning", note: "Note", table: "Table", number: "Number", bar: "Bars", line: "Line", pie: "Pie",
  pending: "Not run", skipped: "Skipped", void: "Out of date",
};

/** @type {Record<string, string>} */
const CHINESE = {
  Ask: "提问", Analyses: "分析", Dashboards: "仪表板", History: "历史", Schema: "数据结构", Quality: "质量", Source: "数据源",
  Theme: "主题", System: "跟随系统", Light: "浅色", Dark: "深色", "Sign in": "登录", "Sign out": "退出", Token: "令牌", Close: "关闭",
  "Paste the token that you were given.": "请粘贴分配给你的令牌。",
  "What do you want to know?": "你想了解什么？",
  "Every query is checked against your schema and data before you see a number.": "每条查询都先对照表结构和真实数据检查，再给出数字。",
  "Ask a question, or paste SQL": "输入问题，或粘贴 SQL", "Paste SQL": "粘贴 SQL", "Approve before running": "运行前需批准",
  "High effort": "深度模式", "New conversation": "新对话", Analyse: "深入分析", Cancel: "取消", Cancelled: "已取消",
  "What was our {} last month?": "上月的{}是多少？", "How many {} are there?": "{}一共有多少？",
  Answered: "已回答", Refused: "已拒绝", Failed: "失败", "Needs a choice": "需要选择", "Not in the data": "数据无法回答",
  "Awaits approval": "等待批准", Running: "运行中", Interrupted: "已中断", "Loading the model": "正在加载模型",
  "Reading the schema": "正在读取表结构", Indexing: "正在建立索引", "Writing SQL": "正在编写 SQL", Checking: "正在检查",
  "Checking the result": "正在检查结果", Repairing: "正在修复", Planning: "正在规划", "Writing the report": "正在撰写报告",
  "by the model": "由模型生成", "by a rule": "由规则修复", "by a person": "由人编写", "from a verified example": "来自已验证示例",
  Error: "错误", Warning: "警告", Note: "提示", Table: "表格", Number: "数字", Bars: "柱状图", Line: "折线图", Pie: "饼图", Chart: "图表",
  "Checked, no warnings": "已检查，无警告", "Has warnings": "有警告", "Not fully checked": "未完成检查", Unchecked: "未检查",
  "Which do you mean?": "你指的是哪一种？", "Approve and run": "批准并运行", Repair: "修复", "Edit SQL": "编辑 SQL", Run: "运行",
  "Save as the right answer": "保存为正确答案", Right: "正确", Wrong: "错误", "Send to a reviewer": "转交审核人",
  "Kept as a verified example.": "已保存为已验证示例。", "Noted.": "已记录。", "Sent.": "已转交。",
  "Marked wrong. If you know the right SQL, enter it here.": "已标记为错误。如果你知道正确的 SQL，请在此输入。",
  "{} rows": "{} 行", "1 row": "1 行", "No rows": "没有结果", "{} s": "{} 秒", "Model calls: {}": "模型调用：{} 次",
  "Only the first {} rows are shown. More exist, and sorting covers only these.": "仅显示前 {} 行，还有更多；排序只针对这些行。",
  "The chart shows the first {} of {} rows.": "图表仅显示前 {} 行，共 {} 行。",
  Evidence: "证据", Suggestion: "建议", Definition: "口径", Period: "时间范围", "{} up to, but not including, {}": "{} 至 {}（不含）",
  "dated by {}": "按 {} 计", "Follow-up": "追问", Kept: "保留", Added: "新增", Dropped: "去掉", "Another result": "不同的结果",
  "How it got here: {} attempts": "修复过程：{} 次尝试", "Attempt {}": "第 {} 次尝试", "the answer": "最终答案", "The database said": "数据库报错",
  "The model's reading": "模型解读", "These rows were read again just now.": "这些数据是刚刚重新读取的。",
  Search: "搜索", "Nothing here yet.": "暂无内容。", Older: "更早", "For you to review": "待你审核", "Verified examples": "已验证示例",
  Remove: "移除", "Set aside: {}": "已搁置：{}", Metrics: "指标", Tables: "表", "about {} rows": "约 {} 行", key: "主键",
  "{} of {} tables are shown. Search to find the others.": "显示 {} 张表，共 {} 张；请搜索其余的表。",
  Requests: "请求数", "Needed a repair": "需要修复", Mended: "修复成功", "Marked wrong": "被标记为错误", "Last {} days": "最近 {} 天",
  "By day": "按日期", "By class": "按类别", "By rule": "按规则", "By table": "按表", "What would spare the most repairs": "最能减少修复的改动",
  "Only the latest records are counted.": "仅统计了最近的记录。",
  "Not run": "未运行", Skipped: "已跳过", "Out of date": "已失效", Findings: "结论", "Step {}": "第 {} 步", Plan: "计划",
  "One step a line. End a line with (needs 1, 2) to use earlier results.": "每行一步。在行尾写 (needs 1, 2) 可使用之前步骤的结果。",
  "Run this plan": "按此计划运行", "Run the rest": "运行其余步骤", "Why did revenue fall in March?": "三月的收入为什么下降？",
  Pin: "固定", "Pin to a dashboard": "固定到仪表板", Dashboard: "仪表板", "New dashboard": "新建仪表板", Title: "标题", "Pinned.": "已固定。",
  "Pin an answer to begin.": "先固定一个答案。", "Load a file": "从文件导入", Export: "导出", Refresh: "刷新", Arrange: "编辑布局", Done: "完成",
  Share: "分享", Delete: "删除", "Delete this dashboard and its links?": "删除此仪表板及其分享链接？", All: "全部", From: "从", To: "到",
  "Ran {}": "运行于 {}", "Not filtered by {}": "未按 {} 筛选", "This tile cannot run": "此图块无法运行", "Accept this repair": "接受此修复",
  Earlier: "前移", Later: "后移", Width: "宽度", Height: "高度", "Add a filter": "添加筛选", Schedule: "定时刷新", "By hand": "手动刷新",
  "Every {} minutes": "每 {} 分钟", Expiry: "有效期", Never: "永久有效", "In {} days": "{} 天后过期", "Make a link": "生成链接", Link: "链接",
  Revoke: "撤销", "Expires {}": "{} 过期", "Read-only": "只读", "{} tiles": "{} 个图块",
  "Anyone with the link sees these tiles as you do. It is shown only once.": "任何拿到链接的人都能看到与你相同的图块。链接只显示一次。",
};

/**
 * @param {string} key
 * @param {...(string | number)} values One for each `{}`.
 * @returns {string}
 */
export function t(key, ...values) {
  const english = CODES[key] ?? key;
  return (language === "zh" ? (CHINESE[english] ?? english) : english).replace(/\{\}/g, () => String(values.shift()));
}

/**
 * @param {string} moment
 * @returns {string}
 */
export function when(moment) {
  return new Date(moment).toLocaleString(language === "zh" ? "zh-CN" : "en-GB", { dateStyle: "medium", timeStyle: "short" });
}
