"""The frame and the style of a report's page."""

PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} - snowstream</title>
<style>{style}</style>
</head>
<body><main>
<header><h1>{title}</h1><p>{subtitle}</p></header>
{body}
</main></body>
</html>
"""

STYLE = """
body { margin: 0; background: #f4f6f8; color: #1d2630; font: 15px/1.5 system-ui, sans-serif; }
main {
  display: grid; grid-template-columns: 1fr 1fr; gap: 16px; max-width: 1080px; margin: auto;
  padding: 32px 16px;
}
main > * { grid-column: 1 / -1; min-width: 0; margin: 0; overflow-wrap: anywhere; }
@media (min-width: 760px) { main > .half { grid-column: auto; } }
h1 { margin: 0; font-size: 26px; }
h2 { margin: 0; font-size: 17px; }
h2.target { margin-top: 16px; font-size: 22px; }
header p, section > p { margin: 2px 0 10px; color: #56616e; }
section > p { font-size: 14px; }
section, details, dl > div {
  background: #fff; border: 1px solid #dfe4e9; border-radius: 8px; padding: 16px 20px;
  break-inside: avoid;
}
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(160px, 1fr)); gap: 16px; }
dt { color: #56616e; font-size: 14px; }
dd { margin: 0; font-size: 28px; font-weight: 600; line-height: 1.2; }
.caution, .verdict { padding: 12px 20px; border-radius: 8px; border-left: 5px solid; }
.caution { background: #fff6e0; border-color: #e0a014; }
.verdict { background: #e8f1fa; border-color: #1f6fb2; font-weight: 600; }
.scrolls { overflow-x: auto; }
svg { display: block; width: 100%; height: auto; }
section:not(.half) svg { min-width: 720px; }
svg text { white-space: pre; unicode-bidi: isolate; }
table {
  width: 100%; margin-top: 8px; border-collapse: collapse; font-size: 14px;
  font-variant-numeric: tabular-nums;
}
th { color: #56616e; font-weight: 400; }
th, td {
  padding: 4px 8px; border-bottom: 1px solid #eceff2; text-align: right; overflow-wrap: normal;
}
th.text, td.text { text-align: left; }
summary { cursor: pointer; font-weight: 600; }
"""
