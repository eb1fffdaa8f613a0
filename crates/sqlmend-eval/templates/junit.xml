<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
{%- for summary in report.summaries %}
{%- set apart = summary.broken_references + summary.service_failures %}
  <testsuite name="sqlmend {{ summary.mode }}" tests="{{ summary.cases + apart }}" failures="{{ summary.cases - summary.right.count }}" errors="{{ apart }}">
  {%- for case in report.cases if case.mode == summary.mode %}
    <testcase classname="{{ summary.mode }}" name="{{ case.id }}: {{ case.question }}" time="{{ (case.elapsed_ms / 1000) | round(3) }}">
    {%- if case.verdict in ["wrong", "no_answer"] %}
      <failure type="{{ case.class }}" message="{{ case.message or 'the result differs from the reference' }}">{{ case.sql or "" }}</failure>
    {%- elif case.verdict != "right" %}
      <error type="{{ case.verdict }}" message="{{ case.message }}"/>
    {%- endif %}
    </testcase>
  {%- endfor %}
  </testsuite>
{%- endfor %}
</testsuites>
